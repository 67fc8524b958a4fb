/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads and writes the memory of the calling CPU's guest, with no more rights than it has. */
#pragma once

#include "core/paging.h"
#include "x86/guest.h"

/* Through the guest's own tables, as its kernel. Returns how many bytes were there. */
size_t guest_copy_linear(const struct guest_state *state, uint64_t address, void *bytes,
			 size_t size, enum rights direction);
