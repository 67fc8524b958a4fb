// SPDX-License-Identifier: BSD-2-Clause
/* Keeps the regions, their frames and the node's page tables in step. */
#include "memory/space.h"
#include "node/node.h"

/* A fault fills its whole cluster, so that few are needed. */
#define CLUSTER_SIZE (64 * KIB)

static SHARED struct space *spaces[MAX_SPACES];
static SHARED struct page_tree sharers; /* by frame number: how many spaces have it, less one */

static bool is_shared(gpa_t frame)
{
	return page_tree_get(&sharers, frame / FRAME_SIZE);
}

static bool share(gpa_t frame)
{
	uint64_t *count = page_tree_place(&sharers, frame / FRAME_SIZE);

	if (count)
		++*count;
	return count;
}

static void give_private(gpa_t frame)
{
	if (is_shared(frame))
		--*page_tree_place(&sharers, frame / FRAME_SIZE);
	else
		page_give_frame(frame);
}

static void unmap(uintptr_t start, uintptr_t end)
{
	for_each_region(region, start, end) {
		if (region->protection) {
			node_unmap(current_space->number, MAX(start, region->start), end);
			return;
		}
	}
}

struct space *space_create(void)
{
	for (unsigned int number = 0; number < MAX_SPACES; number++) {
		if (spaces[number])
			continue;
		spaces[number] = heap_take(sizeof(struct space));
		if (spaces[number])
			*spaces[number] = (struct space){ .references = 1,
							  .number = number,
							  .program_break = BREAK_START };
		return spaces[number];
	}
	return NULL;
}

/* The other cores lose their mappings first, so what is copied is one moment's memory. */
struct space *space_fork(void)
{
	GUARD_MEMORY;
	struct space *copy = space_create();

	if (!copy)
		return NULL;
	copy->program_break = current_space->program_break;
	unmap(0, SPACE_END);
	if (regions_copy(&copy->regions) &&
	    page_tree_copy(&current_space->private_frames, &copy->private_frames, share))
		return copy;
	space_release(copy);
	return NULL;
}

static void leave_to_lodger(void)
{
	for (size_t index = mapped->count; index--;) {
		struct region region = mapped->items[index];

		if (!region.lodged) {
			space_discard(region.start, region.end);
			regions_remove(region.start, region.end);
		}
	}
}

static void destroy_current(void)
{
	struct space *space = current_space;

	unmap(0, SPACE_END);
	page_tree_release(&space->private_frames, 0, UINT64_MAX, give_private);
	if (mapped->count)
		regions_remove(0, SPACE_END);
	spaces[space->number] = NULL;
	heap_give(space->regions.items);
	heap_give(space);
}

void space_release(struct space *space)
{
	GUARD_MEMORY;
	struct region_list *own = mapped;

	if (!space || --space->references > space->has_lodger)
		return;
	mapped = &space->regions;
	if (space->references)
		leave_to_lodger();
	else
		destroy_current();
	mapped = own;
}

void space_enter(struct space *space)
{
	mapped = &space->regions;
	node_enter_tables(space->number);
}

void space_discard(uintptr_t start, uintptr_t end)
{
	GUARD_MEMORY;

	unmap(start, end);
	page_tree_release(&current_space->private_frames, start / FRAME_SIZE, end / FRAME_SIZE,
			  give_private);
}

long space_remove(uintptr_t start, uintptr_t end)
{
	GUARD_MEMORY;

	if (!regions_prepare(start, end))
		return -ENOMEM;
	space_discard(start, end);
	regions_remove(start, end);
	return 0;
}

long space_add(const struct region *region)
{
	GUARD_MEMORY;
	long result = space_remove(region->start, region->end);

	if (!result)
		regions_add(region);
	return result;
}

long space_protect(uintptr_t start, uintptr_t end, int protection)
{
	GUARD_MEMORY;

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
		if (page_tree_get(&current_space->private_frames, source + page) &&
		    !page_tree_place(&current_space->private_frames, target + page))
			return false;
	unmap(from, from + size);
	for (uint64_t page = 0; page < pages; page++) {
		gpa_t frame = page_tree_get(&current_space->private_frames, source + page);

		if (frame) {
			*page_tree_place(&current_space->private_frames, target + page) = frame;
			*page_tree_place(&current_space->private_frames, source + page) = 0;
		}
	}
	return true;
}

static void withdraw(const struct contents *contents, uint64_t start, uint64_t end)
{
	for_each_region(region, 0, SPACE_END) {
		uint64_t from = MAX(align_down(start, FRAME_SIZE), region->offset);
		uint64_t to = MIN(align_up(end, FRAME_SIZE), region_offset(region, region->end));

		if (region->contents == contents && region->backing == BACKING_SHARED && from < to)
			unmap(region->start + from - region->offset,
			      region->start + to - region->offset);
	}
}

void space_withdraw(const struct contents *contents, uint64_t start, uint64_t end)
{
	GUARD_MEMORY;
	struct region_list *own = mapped;

	for (unsigned int number = 0; number < MAX_SPACES; number++) {
		if (spaces[number]) {
			mapped = &spaces[number]->regions;
			withdraw(contents, start, end);
		}
	}
	mapped = own;
}

static gpa_t translate(const struct region *region, uintptr_t address)
{
	gpa_t frame;

	if (region->backing == BACKING_DEVICE)
		return region_offset(region, address);
	if (region->backing == BACKING_SHARED)
		return contents_find(region->contents, region_offset(region, address));
	frame = page_tree_get(&current_space->private_frames, address / FRAME_SIZE);
	return frame ? frame + address % FRAME_SIZE : 0;
}

gpa_t space_translate(uintptr_t address)
{
	GUARD_MEMORY;
	const struct region *region = region_at(address);

	return region ? translate(region, address) : 0;
}

/* Backs the page at `start`, and those after it that one run of frames can serve. */
static bool provide_private(const struct region *region, uintptr_t start, uintptr_t end)
{
	gpa_t *places = page_tree_place(&current_space->private_frames, start / FRAME_SIZE),
	      run = 0;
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

static int protection_of(const struct region *region, gpa_t frame)
{
	bool borrowed = region->backing == BACKING_PRIVATE && is_shared(frame);

	return borrowed ? (region->protection & ~PROT_WRITE) | PROT_READ : region->protection;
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
		while (start + size < end && translate(region, start + size) == physical + size &&
		       protection_of(region, physical + size) == protection_of(region, physical))
			size += FRAME_SIZE;
		if (!node_map(start, physical, size, protection_of(region, physical),
			      region->backing == BACKING_DEVICE))
			return false;
		start += size;
	}
	return true;
}

long space_populate(uintptr_t start, uintptr_t end)
{
	GUARD_MEMORY;

	for_each_region(region, start, end)
		if (region->protection && !fill(region, start, end))
			return -ENOMEM;
	return 0;
}

/* Gives the page a frame of its own, if another space has the same. */
static bool unshare(uintptr_t page)
{
	gpa_t frame = page_tree_get(&current_space->private_frames, page / FRAME_SIZE), copy;

	if (!frame || !is_shared(frame))
		return true;
	copy = frames_take(1);
	if (!copy)
		return false;
	memcpy(frames_pointer(copy), frames_pointer(frame), FRAME_SIZE);
	unmap(page, page + FRAME_SIZE);
	*page_tree_place(&current_space->private_frames, page / FRAME_SIZE) = copy;
	give_private(frame);
	return true;
}

enum fault_result space_fault(uintptr_t address, int access)
{
	GUARD_MEMORY;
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
	if (access == PROT_WRITE && !unshare(page))
		return FAULT_NO_MEMORY;
	cluster = region->contents && region->contents->large ? LARGE_SIZE : CLUSTER_SIZE;
	if (fill(region, align_down(address, cluster), align_up(address + 1, cluster)) ||
	    fill(region, page, page + FRAME_SIZE))
		return FAULT_RESOLVED;
	return FAULT_NO_MEMORY;
}
