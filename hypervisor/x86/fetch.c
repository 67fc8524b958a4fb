// SPDX-License-Identifier: GPL-2.0-only
/* Walks a guest's page tables, in each of its paging modes (APM 5.2, 5.3). */
#include "x86/x86.h"

#define FRAME_BITS	12
#define PAE_CR3_ADDRESS MASK(31, 5)

static bool translate(const struct guest_state *state, uint64_t linear, gpa_t *address)
{
	bool wide = state->cr4 & CR4_PAE, long_mode = state->efer & EFER_LMA;
	unsigned int index_bits = wide ? 9 : 10, entry_size = wide ? 8 : 4;
	unsigned int levels = long_mode ? (state->cr4 & CR4_LA57 ? 5 : 4) : wide ? 3 : 2;
	gpa_t table = state->cr3 & (wide && !long_mode ? PAE_CR3_ADDRESS : ENTRY_ADDRESS);

	*address = linear;
	while (state->cr0 & CR0_PG && levels--) {
		unsigned int shift = FRAME_BITS + levels * index_bits;
		uint64_t entry = 0, index = (linear >> shift) % BIT(index_bits);

		if (!space_copy(this_cpu.cell, table + index * entry_size, &entry, entry_size,
				RIGHT_READ) ||
		    !(entry & PTE_P))
			return false;
		table = entry & ENTRY_ADDRESS;
		*address = ROUND_DOWN(table, BIT(shift)) + linear % BIT(shift);
		if (entry & PTE_PS && state->cr4 & (CR4_PAE | CR4_PSE))
			break;
	}
	return true;
}

size_t guest_copy_linear(const struct guest_state *state, uint64_t address, void *bytes,
			 size_t size, enum rights direction)
{
	size_t done = 0;

	while (done < size) {
		uint64_t linear =
			state->efer & EFER_LMA ? address + done : (uint32_t)(address + done);
		size_t part = in_frame(linear, size - done);
		gpa_t physical;

		if (!translate(state, linear, &physical) ||
		    !space_copy(this_cpu.cell, physical, bytes + done, part, direction))
			break;
		done += part;
	}
	return done;
}
