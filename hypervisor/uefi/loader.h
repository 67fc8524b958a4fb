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

/* Reads at most `*size` bytes of a file in this program's folder. */
EFI_STATUS read_own_file(const EFI_LOADED_IMAGE *self, const CHAR16 *name, void *bytes,
			 UINTN *size);
/* Gives every CPU the update in that folder, if there is one that it can take. */
void microcode_load(EFI_HANDLE self);

/* Loads the next boot loader with its options. It prints what goes wrong. */
EFI_STATUS chain_load(EFI_HANDLE self, EFI_HANDLE *next);
