/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a cell's own page tables, which may hold anything. */
#ifndef TOOLS_PAGE_TABLES_H
#define TOOLS_PAGE_TABLES_H

#include <cloister/hypercall.h>

#include "util.h"

struct cell_memory {
	uint64_t size;
	/* Is only asked for what lies in the cell's memory, within one frame. */
	bool (*read)(void *context, gpa_t address, void *bytes, size_t size);
	void *context;
};

struct mapping {
	uint64_t address, size;
	gpa_t physical;
};

/* The inverse of cloister_guest_address(). Returns false for an address that is not memory. */
bool memory_offset(uint64_t memory, gpa_t address, uint64_t *offset);
/* A CPU without paging sees physical addresses. One with 32-bit paging is taken to see none. */
bool page_translate(const struct cell_memory *memory, const struct cloister_registers *cpu,
		    uint64_t address, gpa_t *physical);
/*
 * Visits each page that leads to memory, in order, until `visit` returns false. A table that very
 * many entries lead to is followed only for the first few, so this takes time in proportion to
 * the cell's memory at worst.
 */
void page_walk(const struct cell_memory *memory, const struct cloister_registers *cpu,
	       bool (*visit)(void *context, struct mapping page), void *context);

#endif
