// SPDX-License-Identifier: BSD-2-Clause
/* Each region holds a reference to its contents. */
#include "memory/regions.h"

#define FIRST_CAPACITY 64
#define MOST_ADDED     6 /* by mremap(): two splits and a new region, in each of two ranges */

static struct region *regions;
static size_t count, capacity;

static size_t index_from(uintptr_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (regions[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct region *region_from(uintptr_t address)
{
	size_t index = index_from(address);

	return index < count ? &regions[index] : NULL;
}

struct region *region_after(struct region *region)
{
	return region + 1 < regions + count ? region + 1 : NULL;
}

struct region *region_at(uintptr_t address)
{
	struct region *region = region_from(address);

	return region && region->start <= address ? region : NULL;
}

bool regions_overlap(uintptr_t start, uintptr_t end)
{
	const struct region *region = region_from(start);

	return region && region->start < end;
}

bool regions_cover(uintptr_t start, uintptr_t end)
{
	for_each_region(region, start, end) {
		if (region->start > start)
			return false;
		start = region->end;
	}
	return start >= end;
}

uintptr_t regions_find_gap(uintptr_t from, uint64_t size, uint64_t alignment)
{
	from = align_up(from, alignment);
	for_each_region(region, from, from + size)
		from = MAX(from, align_up(region->end, alignment));
	return from;
}

static void insert(size_t index, struct region region)
{
	memmove(&regions[index + 1], &regions[index], (count++ - index) * sizeof(*regions));
	regions[index] = region;
	if (region.contents)
		region.contents->references++;
}

static void erase(size_t first, size_t end)
{
	for (size_t index = first; index < end; index++)
		contents_release(regions[index].contents);
	memmove(&regions[first], &regions[end], (count - end) * sizeof(*regions));
	count -= end - first;
}

static void split(uintptr_t address)
{
	struct region *region = region_at(address), upper;

	if (!region || region->start == address)
		return;
	upper = *region;
	upper.start = address;
	upper.offset = region_offset(region, address);
	region->end = address;
	insert(region - regions + 1, upper);
}

bool regions_prepare(uintptr_t start, uintptr_t end)
{
	if (count + MOST_ADDED > capacity) {
		size_t wanted = MIN(MAX(2 * capacity, FIRST_CAPACITY), MAX_REGIONS);
		void *grown =
			wanted > capacity ? heap_grow(regions, wanted * sizeof(*regions)) : NULL;

		if (!grown)
			return false;
		regions = grown;
		capacity = wanted;
	}
	split(start);
	split(end);
	return true;
}

void regions_remove(uintptr_t start, uintptr_t end)
{
	erase(index_from(start), index_from(end));
}

void regions_add(const struct region *region)
{
	insert(index_from(region->start), *region);
	regions_merge(region->start, region->end);
}

static bool continues(const struct region *lower, const struct region *upper)
{
	bool has_offset = lower->contents || lower->backing == BACKING_DEVICE;

	return lower->end == upper->start && lower->protection == upper->protection &&
	       lower->backing == upper->backing && lower->contents == upper->contents &&
	       (!has_offset || region_offset(lower, lower->end) == upper->offset);
}

void regions_merge(uintptr_t start, uintptr_t end)
{
	for (size_t index = MAX(index_from(start), 1);
	     index < count && regions[index].start <= end;) {
		if (continues(&regions[index - 1], &regions[index])) {
			regions[index - 1].end = regions[index].end;
			erase(index, index + 1);
		} else {
			index++;
		}
	}
}
