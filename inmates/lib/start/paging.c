// SPDX-License-Identifier: BSD-2-Clause
/* The one-to-one map: four levels, and 2 MiB pages. */
#include <cloister/inmate/memory.h>
#include <cloister/inmate/x86.h>
#include "internal.h"

enum {
	PML4_SHIFT = 39,
	PDPT_SHIFT = 30,
	DIRECTORY_SHIFT = 21,
	LEVEL_BITS = 9
};

static uint64_t *directory_entry(gpa_t address, uint64_t table_flags)
{
	uint64_t *table = physical(read_register(cr3) & PTE_ADDRESS);

	for (unsigned int shift = PML4_SHIFT; shift >= PDPT_SHIFT; shift -= LEVEL_BITS) {
		uint64_t *entry = &table[(address >> shift) % PAGE_TABLE_ENTRIES];

		if (!*entry)
			*entry = (uintptr_t)pages_alloc(1);
		if (!*entry)
			return NULL;
		*entry |= table_flags;
		table = physical(*entry & PTE_ADDRESS);
	}
	return &table[(address >> DIRECTORY_SHIFT) % PAGE_TABLE_ENTRIES];
}

bool memory_map(gpa_t start, uint64_t size, uint64_t flags)
{
	for (gpa_t page = start - start % LARGE_PAGE_SIZE; page < start + size;
	     page += LARGE_PAGE_SIZE) {
		uint64_t *entry =
			directory_entry(page, PTE_PRESENT | PTE_WRITE | (flags & PTE_USER));

		if (!entry)
			return false;
		*entry = page | PTE_PRESENT | PTE_WRITE | PTE_LARGE | flags;
	}
	write_register(cr3, read_register(cr3));
	return true;
}

void memory_map_high(void)
{
	const struct pvh_region *regions = physical(cell.start_info->regions);

	for (uint32_t i = 0; i < cell.start_info->region_count; i++) {
		const struct pvh_region *region = &regions[i];

		if (region->type == PVH_MEMORY_RAM && region->address >= CLOISTER_LOW_HOLE_END &&
		    !memory_map(region->address, region->size, 0))
			__builtin_trap();
	}
}
