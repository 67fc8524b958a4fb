// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lends out the cell's spare memory: all that lies beyond what it booted with. Memory grows and
 * shrinks at its end, so loans come from the lowest pages that will do.
 */
#include <cloister/core-image.h>
#include "kernel.h"

#define WORD_BITS	64
#define FIRST_HIGH_PAGE (CLOISTER_LOW_HOLE_START / LARGE_PAGE_SIZE)
#define LOW_HOLE_PAGES	((CLOISTER_LOW_HOLE_END - CLOISTER_LOW_HOLE_START) / LARGE_PAGE_SIZE)
#define spare		(&core_cell->spare)

static bool is_lent(uint32_t page)
{
	return spare->lent[page / WORD_BITS] & BIT(page % WORD_BITS);
}

static void flip(uint32_t first, uint32_t count)
{
	for (uint32_t page = first; page < first + count; page++)
		spare->lent[page / WORD_BITS] ^= BIT(page % WORD_BITS);
}

/* Returns 0 if there is no such run. None spans the hole below 4 GiB. */
static uint32_t find_run(uint64_t count)
{
	uint32_t start = spare->first;

	for (uint32_t page = start; page < spare->end; page++) {
		if (page == FIRST_HIGH_PAGE)
			start = page;
		if (is_lent(page))
			start = page + 1;
		else if (page + 1 - start == count)
			return start;
	}
	return 0;
}

/* core-boot has made the tables. An entry never changes once it is present. */
static void map_direct(gpa_t page)
{
	uint64_t address = CORE_DIRECT_MAP + page, *table = direct(core_cell->kernel_root);

	for (unsigned int shift = PML4_SHIFT; shift > DIRECTORY_SHIFT; shift -= TABLE_SHIFT)
		table = direct(table[(address >> shift) % PAGE_TABLE_SLOTS] & PTE_ADDRESS);
	table[(address >> DIRECTORY_SHIFT) % PAGE_TABLE_SLOTS] = page | DIRECT_PAGE;
}

/* Returns the first page, or 0, and how many from there on hold an earlier borrower's data. */
static uint32_t claim(uint64_t count, uint32_t *dirty)
{
	uint32_t first;

	lock(&spare->lock);
	first = find_run(count);
	if (first) {
		uint32_t end = first + count;

		flip(first, count);
		spare->lent_count += count;
		*dirty = end <= spare->clean	? count
			 : first < spare->clean ? spare->clean - first
						: 0;
		spare->clean = end > spare->clean ? end : spare->clean;
	}
	unlock(&spare->lock);
	return first;
}

enum core_error spare_lend(struct capability *kcb, uint64_t size, struct place place)
{
	enum core_error error = place_check(place, kcb);
	uint32_t first, dirty;
	gpa_t start;

	if (error || !size || size % LARGE_PAGE_SIZE)
		return error ?: CORE_ERROR_ARGUMENT;
	first = claim(size / LARGE_PAGE_SIZE, &dirty);
	if (!first)
		return CORE_ERROR_NO_MEMORY;
	start = cloister_guest_address((uint64_t)first * LARGE_PAGE_SIZE);
	for (gpa_t page = start; page < start + size; page += LARGE_PAGE_SIZE)
		map_direct(page);
	/* The first retype zeroes what is `used`. */
	capability_insert(place, kcb,
			  (struct capability){ .type = CORE_UNTYPED,
					       .rights = CORE_ALL_RIGHTS,
					       .flags = CAPABILITY_ORIGINAL | CAPABILITY_BORROWED,
					       .object = direct(start),
					       .size = size,
					       .used = (uint64_t)dirty * LARGE_PAGE_SIZE });
	return CORE_OK;
}

void spare_take_back(const struct capability *untyped)
{
	uint32_t first = physical_address(untyped->object) / LARGE_PAGE_SIZE;
	uint32_t count = untyped->size / LARGE_PAGE_SIZE;

	lock(&spare->lock);
	flip(first < FIRST_HIGH_PAGE ? first : first - LOW_HOLE_PAGES, count);
	spare->lent_count -= count;
	unlock(&spare->lock);
}

uint64_t spare_bytes(void)
{
	uint64_t pages;

	lock(&spare->lock);
	pages = spare->end - spare->first - spare->lent_count;
	unlock(&spare->lock);
	return pages * LARGE_PAGE_SIZE;
}

uint32_t spare_resize(uint32_t pages)
{
	uint32_t end;

	lock(&spare->lock);
	end = spare->end;
	while (end > pages && end > spare->first && !is_lent(end - 1))
		end--;
	if (pages > end)
		end = pages < CORE_MAX_PAGES ? pages : CORE_MAX_PAGES;
	spare->end = end;
	unlock(&spare->lock);
	return end;
}
