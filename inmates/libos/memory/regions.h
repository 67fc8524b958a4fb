/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's mappings: a sorted array of regions that do not overlap. */
#ifndef LIBOS_REGIONS_H
#define LIBOS_REGIONS_H

#include "memory/contents.h"

#define MAX_REGIONS 65530

enum backing {
	BACKING_PRIVATE,  /* its own frames, which start as copies of `contents` if there are any */
	BACKING_SHARED,	  /* the pages of `contents` */
	BACKING_DEVICE,	  /* registers, at the physical address `offset` */
	BACKING_IDENTITY, /* none yet, and what replaces it gets the pages at its own addresses */
};

struct region {
	uintptr_t start, end;
	int protection; /* PROT_* */
	enum backing backing;
	struct contents *contents;
	uint64_t offset;
	bool lodged; /* it is the hidden process's */
};

struct region_list {
	struct region *items;
	size_t count, capacity;
};

/* The list that all of these work on: the current address space's. */
extern struct region_list *mapped;

#define for_each_region(region, from, to)                                    \
	for (struct region *region = region_from(from); /* NOLINT: a name */ \
	     (region) && (region)->start < (to); (region) = region_after(region))

/* The first that ends after the address, or NULL. Any change ends such a pointer's life. */
struct region *region_from(uintptr_t address);
struct region *region_after(struct region *region);
struct region *region_at(uintptr_t address);
bool regions_overlap(uintptr_t start, uintptr_t end);
bool regions_cover(uintptr_t start, uintptr_t end);
/* The lowest aligned gap of that size from `from` on. */
uintptr_t regions_find_gap(uintptr_t from, uint64_t size, uint64_t alignment);

/* Makes room for a change, and splits what crosses either end of its range. */
bool regions_prepare(uintptr_t start, uintptr_t end);
/* These take a range that has been prepared. A new region goes where there is none. */
void regions_remove(uintptr_t start, uintptr_t end);
void regions_add(const struct region *region);
void regions_merge(uintptr_t start, uintptr_t end);
/* Fills an empty list with the same regions. */
bool regions_copy(struct region_list *copy);

static inline uint64_t region_offset(const struct region *region, uintptr_t address)
{
	return region->offset + (address - region->start);
}

#endif
