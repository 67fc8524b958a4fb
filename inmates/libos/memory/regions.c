// SPDX-License-Identifier: BSD-2-Clause
/* Each region holds a reference to its contents. */
#include "memory/regions.h"

#define FIRST_CAPACITY 64
#define MOST_ADDED     6 /* by mremap(): two splits and a new region, in each of two ranges */

struct region_list *mapped;

static size_t index_from(uintptr_t address)
{
	size_t low = 0, high = mapped->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mapped->items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct region *region_from(uintptr_t address)
{
	size_t index = index_from(address);

	return index < mapped->count ? &mapped->items[index] : NULL;
}

struct region *region_after(struct region *region)
{
	return region + 1 < mapped->items + mapped->count ? region + 1 : NULL;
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
	memmove(&mapped->items[index + 1], &mapped->items[index],
		(mapped->count++ - index) * sizeof(struct region));
	mapped->items[index] = region;
	if (region.contents)
		region.contents->references++;
}

static void erase(size_t first, size_t end)
{
	for (size_t index = first; index < end; index++)
		contents_release(mapped->items[index].contents);
	memmove(&mapped->items[first], &mapped->items[end],
		(mapped->count - end) * sizeof(struct region));
	mapped->count -= end - first;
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
	insert(region - mapped->items + 1, upper);
}

bool regions_prepare(uintptr_t start, uintptr_t end)
{
	if (mapped->count + MOST_ADDED > mapped->capacity) {
		size_t wanted = MIN(MAX(2 * mapped->capacity, FIRST_CAPACITY), MAX_REGIONS);
		void *grown = wanted > mapped->capacity
				      ? heap_grow(mapped->items, wanted * sizeof(struct region))
				      : NULL;

		if (!grown)
			return false;
		mapped->items = grown;
		mapped->capacity = wanted;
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
	       lower->lodged == upper->lodged &&
	       (!has_offset || region_offset(lower, lower->end) == upper->offset);
}

void regions_merge(uintptr_t start, uintptr_t end)
{
	for (size_t index = MAX(index_from(start), 1);
	     index < mapped->count && mapped->items[index].start <= end;) {
		if (continues(&mapped->items[index - 1], &mapped->items[index])) {
			mapped->items[index - 1].end = mapped->items[index].end;
			erase(index, index + 1);
		} else {
			index++;
		}
	}
}

bool regions_copy(struct region_list *copy)
{
	copy->items = heap_take(mapped->capacity * sizeof(struct region));
	if (!copy->items)
		return false;
	copy->capacity = mapped->capacity;
	for_each_region(region, 0, UINTPTR_MAX) {
		copy->items[copy->count++] = *region;
		if (region->contents)
			region->contents->references++;
	}
	return true;
}
