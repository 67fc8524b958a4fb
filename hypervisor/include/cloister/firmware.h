/* SPDX-License-Identifier: BSD-2-Clause */
/* What cloister.efi leaves in the firmware for Linux to find. */
#pragma once

/*
 * A volatile UEFI variable, set when the machine was booted without the hypervisor. It holds the
 * reason as an ASCII clause with no terminator, such as "the CPU lacks SVM".
 */
#define CLOISTER_REFUSAL_VARIABLE "CloisterRefusal"
#define CLOISTER_VENDOR_GUID_TEXT "7c1f0d52-93ab-4e0c-b6d4-5a28c3e1f947"
#define CLOISTER_VENDOR_GUID_HEAD 0x7c1f0d52, 0x93ab, 0x4e0c
#define CLOISTER_VENDOR_GUID_TAIL 0xb6, 0xd4, 0x5a, 0x28, 0xc3, 0xe1, 0xf9, 0x47
