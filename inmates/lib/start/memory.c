// SPDX-License-Identifier: BSD-2-Clause
/*
 * The page allocator. A cursor moves up through the memory map's RAM, and steps over the image and
 * over what the loader handed over, which so stays valid for good.
 */
#include <cloister/inmate/memory.h>
#include <cloister/inmate/spinlock.h>
#include <cloister/inmate/text.h>
#include "internal.h"

struct range {
	gpa_t start;
	uint64_t size;
};

extern char image_start[], image_end[];

static gpa_t page_align(gpa_t address)
{
	return (address + PAGE_SIZE - 1) & ~(gpa_t)(PAGE_SIZE - 1);
}

static void step_over(struct range *wanted, gpa_t start, uint64_t size)
{
	if (size && wanted->start < start + size && start < wanted->start + wanted->size)
		wanted->start = page_align(start + size);
}

static void step_over_string(struct range *wanted, gpa_t string)
{
	if (string)
		step_over(wanted, string, strlen(physical(string)) + 1);
}

static void step_over_boot_data(struct range *wanted)
{
	const struct pvh_start_info *info = cell.start_info;
	const struct pvh_module *modules = physical(info->modules);

	step_over(wanted, (uintptr_t)image_start, (uintptr_t)image_end - (uintptr_t)image_start);
	step_over(wanted, (uintptr_t)info, sizeof(*info));
	step_over(wanted, info->regions, info->region_count * sizeof(struct pvh_region));
	step_over(wanted, info->modules, info->module_count * sizeof(*modules));
	step_over_string(wanted, info->command_line);
	for (uint32_t i = 0; i < info->module_count; i++) {
		step_over(wanted, modules[i].address, modules[i].size);
		step_over_string(wanted, modules[i].command_line);
	}
}

static gpa_t find_in_region(const struct pvh_region *region, gpa_t from, uint64_t size)
{
	struct range wanted = { page_align(from > region->address ? from : region->address), size };
	gpa_t tried;

	if (region->type != PVH_MEMORY_RAM || size > region->size)
		return NO_ADDRESS;
	do {
		tried = wanted.start;
		if (tried + size > region->address + region->size)
			return NO_ADDRESS;
		step_over_boot_data(&wanted);
	} while (wanted.start != tried);
	return tried;
}

gpa_t memory_find_free(gpa_t from, uint64_t size)
{
	const struct pvh_region *regions = physical(cell.start_info->regions);
	gpa_t lowest = NO_ADDRESS;

	for (uint32_t i = 0; i < cell.start_info->region_count; i++) {
		gpa_t found = find_in_region(&regions[i], from, size);

		if (found < lowest)
			lowest = found;
	}
	return lowest;
}

uint64_t memory_size(void)
{
	const struct pvh_region *regions = physical(cell.start_info->regions);
	uint64_t size = 0;

	for (uint32_t i = 0; i < cell.start_info->region_count; i++)
		if (regions[i].type == PVH_MEMORY_RAM)
			size += regions[i].size;
	return size;
}

void *pages_take(size_t count)
{
	static struct spinlock lock;
	static gpa_t cursor = LOW_MEMORY_END;
	uint64_t size;
	gpa_t found;

	if (__builtin_mul_overflow(count, PAGE_SIZE, &size))
		return NULL;
	spin_lock(&lock);
	found = memory_find_free(cursor, size);
	if (found != NO_ADDRESS)
		cursor = found + size;
	spin_unlock(&lock);
	return found == NO_ADDRESS ? NULL : physical(found);
}

void *pages_alloc(size_t count)
{
	void *pages = pages_take(count);

	return pages ? memset(pages, 0, count * PAGE_SIZE) : NULL;
}
