// SPDX-License-Identifier: BSD-2-Clause
/* Keeps the regions, their frames and the node's page tables in step. */
#include "memory/space.h"
#include "node/node.h"

/* A fault fills its whole cluster, so that few are needed. */
#define CLUSTER_SIZE (64 * KIB)

static struct page_tree private_frames; /* by virtual page number */

static void unmap(uintptr_t start, uintptr_t end)
{
	for_each_region(region, start, end)
		if (region->protection)
			node_unmap(MAX(start, region->start), MIN(end, region->end));
}

void space_discard(uintptr_t start, uintptr_t end)
{
	unmap(start, end);
	page_tree_release(&private_frames, start / FRAME_SIZE, end / FRAME_SIZE, 1);
}

long space_remove(uintptr_t start, uintptr_t end)
{
	if (!regions_prepare(start, end))
		return -ENOMEM;
	space_discard(start, end);
	regions_remove(start, end);
	return 0;
}

long space_add(const struct region *region)
{
	long result = space_remove(region->start, region->end);

	if (!result)
		regions_add(region);
	return result;
}

long space_protect(uintptr_t start, uintptr_t end, int protection)
{
	if (!regions_cover(start, end) || !regions_prepare(start, end))
		return -ENOMEM;
	unmap(start, end);
	for_each_region(region, start, end) {
		region->protection = protection;
		if (region->backing == BACKING_IDENTITY)
			region->backing = BACKING_PRIVATE;
	}
	regions_merge(start, end);
	return 0;
}

bool space_move_frames(uintptr_t from, uintptr_t to, uint64_t size)
{
	uint64_t source = from / FRAME_SIZE, target = to / FRAME_SIZE, pages = size / FRAME_SIZE;

	for (uint64_t page = 0; page < pages; page++)
		if (page_tree_get(&private_frames, source + page) &&
		    !page_tree_place(&private_frames, target + page))
			return false;
	unmap(from, from + size);
	for (uint64_t page = 0; page < pages; page++) {
		gpa_t frame = page_tree_get(&private_frames, source + page);

		if (frame) {
			*page_tree_place(&private_frames, target + page) = frame;
			*page_tree_place(&private_frames, source + page) = 0;
		}
	}
	return true;
}

void space_withdraw(const struct contents *contents, uint64_t start, uint64_t end)
{
	for_each_region(region, 0, SPACE_END) {
		uint64_t from = MAX(align_down(start, FRAME_SIZE), region->offset);
		uint64_t to = MIN(align_up(end, FRAME_SIZE), region_offset(region, region->end));

		if (region->contents == contents && region->backing == BACKING_SHARED && from < to)
			unmap(region->start + from - region->offset,
			      region->start + to - region->offset);
	}
}

static gpa_t translate(const struct region *region, uintptr_t address)
{
	gpa_t frame;

	if (region->backing == BACKING_DEVICE)
		return region_offset(region, address);
	if (region->backing == BACKING_SHARED)
		return contents_find(region->contents, region_offset(region, address));
	frame = page_tree_get(&private_frames, address / FRAME_SIZE);
	return frame ? frame + address % FRAME_SIZE : 0;
}

gpa_t space_translate(uintptr_t address)
{
	const struct region *region = region_at(address);

	return region ? translate(region, address) : 0;
}

/* Backs the page at `start`, and those after it that one run of frames can serve. */
static bool provide_private(const struct region *region, uintptr_t start, uintptr_t end)
{
	gpa_t *places = page_tree_place(&private_frames, start / FRAME_SIZE), run = 0;
	uint64_t most = (MIN(end, align_up(start + 1, CLUSTER_SIZE)) - start) / FRAME_SIZE;
	uint64_t count = 0;

	while (places && count < most && !places[count]) /* a cluster lies within one table */
		count++;
	while (count && !run) {
		run = frames_take(count);
		count = run ? count : count / 2;
	}
	for (uint64_t page = 0; page < count; page++)
		places[page] = run + page * FRAME_SIZE;
	if (run && region->contents)
		contents_read(region->contents, region_offset(region, start), frames_pointer(run),
			      count * FRAME_SIZE);
	return run;
}

static gpa_t provide(const struct region *region, uintptr_t address, uintptr_t end)
{
	if (region->backing == BACKING_SHARED)
		return contents_provide(region->contents, region_offset(region, address), 0);
	if (!translate(region, address) && !provide_private(region, address, end))
		return 0;
	return translate(region, address);
}

/* Where the region's file ends, or else the region. */
static uintptr_t backed_end(const struct region *region)
{
	uint64_t size;

	if (!region->contents)
		return region->end;
	size = align_up(region->contents->size, FRAME_SIZE);
	return MIN(region->end, region->start + (MAX(size, region->offset) - region->offset));
}

static bool fill(const struct region *region, uintptr_t start, uintptr_t end)
{
	start = MAX(start, region->start);
	end = MIN(end, backed_end(region));
	while (start < end) {
		gpa_t physical = provide(region, start, end);
		uint64_t size = FRAME_SIZE;

		if (!physical)
			return false;
		while (start + size < end && translate(region, start + size) == physical + size)
			size += FRAME_SIZE;
		if (!node_map(start, physical, size, region->protection,
			      region->backing == BACKING_DEVICE))
			return false;
		start += size;
	}
	return true;
}

long space_populate(uintptr_t start, uintptr_t end)
{
	for_each_region(region, start, end)
		if (region->protection && !fill(region, start, end))
			return -ENOMEM;
	return 0;
}

enum fault_result space_fault(uintptr_t address, int access)
{
	const struct region *region = region_at(address);
	uintptr_t page = align_down(address, FRAME_SIZE);
	uint64_t cluster;

	if (!region)
		return FAULT_UNMAPPED;
	/* A page that can be accessed at all can be read. */
	if (!region->protection || (access != PROT_READ && !(region->protection & access)))
		return FAULT_FORBIDDEN;
	if (address >= backed_end(region))
		return FAULT_BEYOND_FILE;
	cluster = region->contents && region->contents->large ? LARGE_SIZE : CLUSTER_SIZE;
	if (fill(region, align_down(address, cluster), align_up(address + 1, cluster)) ||
	    fill(region, page, page + FRAME_SIZE))
		return FAULT_RESOLVED;
	return FAULT_NO_MEMORY;
}
