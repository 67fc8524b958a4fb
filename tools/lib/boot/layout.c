// SPDX-License-Identifier: GPL-2.0-only
/* Allocates a cell's memory at boot. The image claims first, and the loader fits in around it. */
#include <inttypes.h>

#include "layout.h"
#include "units.h"

#define RAM_RANGES 3

/* Where memory can be: all but the two holes. */
static const struct range windows[RAM_RANGES] = {
	{ 0, CLOISTER_LOW_HOLE_START },
	{ CLOISTER_LOW_HOLE_END, CLOISTER_HIGH_HOLE_START },
	{ CLOISTER_HIGH_HOLE_END, MAX_SIZE },
};

static bool refuse_too_small(const struct layout *layout, uint64_t needed, struct error *error)
{
	return fail(error, "it needs at least %s of memory but the cell has %s; raise \"memory\"",
		    size_format(roundup(needed, CLOISTER_PAGE_SIZE)).text,
		    size_format(layout->memory).text);
}

static const struct range *find_overlap(const struct layout *layout, struct range range)
{
	for (size_t i = 0; i < layout->claim_count; i++)
		if (layout->claims[i].start < range.end && range.start < layout->claims[i].end)
			return &layout->claims[i];
	return NULL;
}

bool layout_claim(struct layout *layout, gpa_t start, uint64_t size, struct error *error)
{
	uint64_t memory_below = 0;

	for (size_t i = 0; i < RAM_RANGES; i++) {
		const struct range *window = &windows[i];

		if (start >= window->start && start < window->end && size <= window->end - start) {
			uint64_t needed = memory_below + (start - window->start) + size;

			if (needed > layout->memory)
				return refuse_too_small(layout, needed, error);
			layout->claims[layout->claim_count++] =
				(struct range){ start, start + size };
			return true;
		}
		memory_below += window->end - window->start;
	}
	return fail(error,
		    "it loads %#" PRIx64 " bytes at %#" PRIx64
		    ", where no cell has memory; link it below %#llx",
		    size, start, CLOISTER_LOW_HOLE_START);
}

bool layout_claim_if_free(struct layout *layout, struct range range)
{
	if (find_overlap(layout, range))
		return false;
	layout->claims[layout->claim_count++] = range;
	return true;
}

static gpa_t highest_claim_below(const struct layout *layout, gpa_t limit)
{
	gpa_t highest = 0;

	for (size_t i = 0; i < layout->claim_count; i++)
		if (layout->claims[i].start < limit)
			highest = MAX(highest, layout->claims[i].end);
	return highest;
}

bool layout_place(struct layout *layout, uint64_t size, gpa_t limit, gpa_t *start,
		  struct error *error)
{
	gpa_t ceiling = MIN(limit, CLOISTER_LOW_HOLE_START), end = MIN(ceiling, layout->memory);
	uint64_t needed;

	/* Address 0 means "none" in both boot protocols. */
	while (end >= size + CLOISTER_FRAME_SIZE) {
		struct range range;

		range.start = (end - size) & ~(CLOISTER_FRAME_SIZE - 1);
		range.end = range.start + size;
		if (layout_claim_if_free(layout, range)) {
			*start = range.start;
			return true;
		}
		end = find_overlap(layout, range)->start;
	}
	needed = roundup(highest_claim_below(layout, ceiling), CLOISTER_FRAME_SIZE) + size;
	if (needed > ceiling)
		return fail(error, "its %s do not fit beside the image below address %#" PRIx64,
			    size_format_rounded(size).text, ceiling);
	return refuse_too_small(layout, needed, error);
}

void layout_copy(struct layout *layout, gpa_t destination, const void *bytes, size_t size)
{
	if (size)
		layout->segments[layout->segment_count++] =
			(struct cloister_segment){ destination, { (uintptr_t)bytes, size } };
}

struct cloister_memory_map layout_map(const struct layout *layout)
{
	return cloister_memory_map(
		layout->memory,
		(struct cloister_window){ layout->reserved.start, layout->reserved.end });
}

uint64_t layout_extent(const struct layout *layout)
{
	gpa_t end = highest_claim_below(layout, MAX_SIZE);

	/* Few images reach past the first hole, and those are not worth a closer look. */
	return end > CLOISTER_LOW_HOLE_START ? layout->memory : end;
}
