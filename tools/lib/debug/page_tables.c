// SPDX-License-Identifier: GPL-2.0-only
/* Long mode's tables, of four or five levels (APM 5.3). Level 1 maps frames. */
#include <stdlib.h>

#include <cloister/cell-machine.h>

#include "page_tables.h"

#define CR0_PG	      (1ULL << 31)
#define CR4_LA57      (1ULL << 12)
#define EFER_LMA      (1ULL << 10)
#define ENTRY_P	      1ULL
#define ENTRY_PS      (1ULL << 7)
#define ENTRY_ADDRESS 0x000ffffffffff000ULL
#define ENTRIES	      512
#define INDEX_BITS    9
#define FRAME_BITS    12
#define LARGEST_LEAF  3
#define MOST_VISITS   4

struct walk {
	const struct cell_memory *memory;
	unsigned int levels;
	uint8_t *visits; /* for each frame */
	bool (*visit)(void *context, struct mapping page);
	void *context;
};

bool memory_offset(uint64_t memory, gpa_t address, uint64_t *offset)
{
	*offset = address;
	if (address >= CLOISTER_LOW_HOLE_END)
		*offset -= CLOISTER_LOW_HOLE_END - CLOISTER_LOW_HOLE_START;
	if (address >= CLOISTER_HIGH_HOLE_END)
		*offset -= CLOISTER_HIGH_HOLE_END - CLOISTER_HIGH_HOLE_START;
	return *offset < memory && cloister_guest_address(*offset) == address;
}

static unsigned int levels_of(const struct cloister_registers *cpu)
{
	if (!(cpu->efer & EFER_LMA))
		return 0;
	return cpu->cr4 & CR4_LA57 ? 5 : 4;
}

/* Of what one entry maps. */
static uint64_t span(unsigned int level)
{
	return 1ULL << (FRAME_BITS + (level - 1) * INDEX_BITS);
}

static uint64_t canonical(uint64_t address, unsigned int levels)
{
	uint64_t size = span(levels + 1);

	return address & size / 2 ? address | -size : address % size;
}

static bool is_leaf(uint64_t entry, unsigned int level)
{
	return level == 1 || (level <= LARGEST_LEAF && entry & ENTRY_PS);
}

static gpa_t leaf_start(uint64_t entry, unsigned int level)
{
	return entry & ENTRY_ADDRESS & -span(level);
}

bool page_translate(const struct cell_memory *memory, const struct cloister_registers *cpu,
		    uint64_t address, gpa_t *physical)
{
	unsigned int level = levels_of(cpu);
	uint64_t entry = cpu->cr3, offset;

	*physical = address;
	if (!(cpu->cr0 & CR0_PG))
		return memory_offset(memory->size, address, &offset);
	if (!level || canonical(address, level) != address)
		return false;
	for (;; level--) {
		gpa_t place =
			(entry & ENTRY_ADDRESS) + address / span(level) % ENTRIES * sizeof(entry);

		if (!memory_offset(memory->size, place, &offset) ||
		    !memory->read(memory->context, place, &entry, sizeof(entry)) ||
		    !(entry & ENTRY_P))
			return false;
		if (is_leaf(entry, level))
			break;
	}
	*physical = leaf_start(entry, level) + address % span(level);
	return memory_offset(memory->size, *physical, &offset);
}

/* Memory ends, and its holes begin, only at the edge of a 2 MiB page. */
static bool visit_memory_in(const struct walk *walk, struct mapping leaf)
{
	uint64_t step = MIN(leaf.size, CLOISTER_PAGE_SIZE), offset;

	for (uint64_t at = 0; at < leaf.size; at += step) {
		if (!memory_offset(walk->memory->size, leaf.physical + at, &offset))
			break;
		if (!walk->visit(walk->context,
				 (struct mapping){ leaf.address + at, step, leaf.physical + at }))
			return false;
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): five deep at most */
static bool walk_table(const struct walk *walk, gpa_t table, unsigned int level, uint64_t start)
{
	const struct cell_memory *memory = walk->memory;
	uint64_t entries[ENTRIES], offset;
	bool goes_on = true;

	if (!memory_offset(memory->size, table, &offset) ||
	    walk->visits[offset / CLOISTER_FRAME_SIZE] == MOST_VISITS ||
	    !memory->read(memory->context, table, entries, sizeof(entries)))
		return true;
	walk->visits[offset / CLOISTER_FRAME_SIZE]++;
	for (unsigned int i = 0; goes_on && i < ENTRIES; i++) {
		uint64_t address = canonical(start + i * span(level), walk->levels);

		if (!(entries[i] & ENTRY_P))
			continue;
		if (is_leaf(entries[i], level))
			goes_on = visit_memory_in(
				walk, (struct mapping){ address, span(level),
							leaf_start(entries[i], level) });
		else
			goes_on = walk_table(walk, entries[i] & ENTRY_ADDRESS, level - 1, address);
	}
	return goes_on;
}

void page_walk(const struct cell_memory *memory, const struct cloister_registers *cpu,
	       bool (*visit)(void *context, struct mapping page), void *context)
{
	struct walk walk = { memory, levels_of(cpu), allocate(memory->size / CLOISTER_FRAME_SIZE),
			     visit, context };

	if (!(cpu->cr0 & CR0_PG))
		visit_memory_in(&walk, (struct mapping){ .size = CLOISTER_LOW_HOLE_START });
	else if (walk.levels)
		walk_table(&walk, cpu->cr3 & ENTRY_ADDRESS, walk.levels, 0);
	free(walk.visits);
}
