/* SPDX-License-Identifier: GPL-2.0-only */
/* What goes where in a cell's memory at its start: the segments that the driver copies in, the
 * ranges that they claim, and the memory map. Memory starts as zeroes, so none are sent. */
#ifndef TOOLS_LAYOUT_H
#define TOOLS_LAYOUT_H

#include <cloister/control.h>
#include <cloister/platform.h>

#include "error.h"

#define MAX_IMAGE_SEGMENTS (CLOISTER_MAX_SEGMENTS - 8) /* the rest are the loader's own */
#define MAX_MAP_ENTRIES	   8

/* The types of ACPI's address range descriptors, which both boot protocols use. */
enum range_type {
	RANGE_RAM = 1,
	RANGE_RESERVED = 2,
};

struct range {
	gpa_t start, end;
};

struct map_entry {
	struct range range;
	enum range_type type;
};

struct layout {
	uint64_t memory;
	struct cloister_segment segments[CLOISTER_MAX_SEGMENTS];
	struct range claims[CLOISTER_MAX_SEGMENTS];
	size_t segment_count, claim_count;
	struct range reserved; /* the part of low memory that the map does not call RAM */
};

/* Keeps the loader's own data out of a range that the image needs. */
bool layout_claim(struct layout *layout, gpa_t start, uint64_t size, struct error *error);
/* Claims a range only if nothing else has any of it. */
bool layout_claim_if_free(struct layout *layout, struct range range);
/* Claims the highest free frames below `limit`, and below the hole at 3 GiB. */
bool layout_place(struct layout *layout, uint64_t size, gpa_t limit, gpa_t *start,
		  struct error *error);
/* The bytes must outlive the layout. */
void layout_copy(struct layout *layout, gpa_t destination, const void *bytes, size_t size);
/* Returns the number of entries, which are in rising order. */
size_t layout_map(const struct layout *layout, struct map_entry map[MAX_MAP_ENTRIES]);

#endif
