/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads and writes the memory of the calling CPU's guest, with no more rights than it has. */
#pragma once

#include "core/paging.h"
#include "x86/guest.h"

/*
 * `direction` is RIGHT_READ or RIGHT_WRITE. For a cell, all of it must be RAM. Root also runs the
 * firmware's code, which lies outside what Linux may allocate.
 */
bool guest_copy(gpa_t address, void *bytes, size_t size, enum rights direction);
/* Through the guest's own tables, as its kernel. Returns how many bytes were there. */
size_t guest_copy_linear(const struct guest_state *state, uint64_t address, void *bytes,
			 size_t size, enum rights direction);
