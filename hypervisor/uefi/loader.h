/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the UEFI program. A `const char *` result says what went wrong, or is NULL. */
#pragma once

#include <efi.h>
#include <efilib.h>
#include "core/machine.h"

/* Fills in all but `reserved` and `trampoline`. */
const char *survey_machine(struct machine *found);

/* Installs the hypervisor, to take over when the next loader leaves boot services. */
const char *launch_arm(struct machine *found);
/* Undoes that, or as much as was done. */
void launch_disarm(struct machine *found);

/* Loads the next boot loader with its options, and any microcode. It prints what goes wrong. */
EFI_STATUS chain_load(EFI_HANDLE self, EFI_HANDLE *next, struct machine *found);
