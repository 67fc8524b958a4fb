/* SPDX-License-Identifier: GPL-2.0-only */
/* What goes where in a cell's memory at its start: the segments that the driver copies in, the
 * ranges that they claim, and the memory map. Memory starts as zeroes, so none are sent. */
#ifndef TOOLS_LAYOUT_H
#define TOOLS_LAYOUT_H

#include <cloister/memory-map.h>

#include "error.h"

#define MAX_IMAGE_SEGMENTS (CLOISTER_MAX_SEGMENTS - 8) /* the rest are the loader's own */

struct range {
	gpa_t start, end;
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
struct cloister_memory_map layout_map(const struct layout *layout);
/* The least memory that holds all claims. */
uint64_t layout_extent(const struct layout *layout);

#endif
