// SPDX-License-Identifier: BSD-2-Clause
/*
 * Memory that devices may use. They are let into whole large pages, so only memory made of those
 * qualifies: nothing else, of the program's or the library OS's, lies in them. A mapping keeps its
 * pages allocated for as long as they are open.
 */
#include "devices/devices.h"
#include "memory/space.h"

struct mapping {
	struct list link;
	uint64_t iova, size;
	size_t page_count;
	struct contents *pages[]; /* what each large page belongs to */
};

static long check_memory(uintptr_t address, uint64_t iova, uint64_t size)
{
	for (uint64_t at = 0; at < size; at += FRAME_SIZE) {
		const struct region *region = region_at(address + at);

		if (!region)
			return -EFAULT;
		if (region->backing != BACKING_SHARED || !region->contents->large) {
			report("a device can use only huge pages (MAP_HUGETLB), and %#lx is in none",
			       address + at);
			return -EINVAL;
		}
		if (!space_translate(address + at) || space_translate(address + at) != iova + at) {
			report("a device's addresses are physical, so it cannot see %#lx at %#lx; with DPDK, leave out --iova-mode=va",
			       address + at, iova + at);
			return -EINVAL;
		}
	}
	return 0;
}

static gpa_t page_of(const struct mapping *mapping, size_t index)
{
	return align_down(mapping->iova, LARGE_SIZE) + index * LARGE_SIZE;
}

static void release(struct mapping *mapping)
{
	for (size_t index = 0; index < mapping->page_count; index++) {
		node_close_dma(page_of(mapping, index));
		mapping->pages[index]->pins--;
		contents_release(mapping->pages[index]);
	}
	list_remove(&mapping->link);
	heap_give(mapping);
}

static bool overlaps(const struct mapping *mapping, uint64_t iova, uint64_t size)
{
	return mapping->iova - iova < size || iova - mapping->iova < mapping->size;
}

static bool open_next_page(struct mapping *mapping, uintptr_t address)
{
	gpa_t page = page_of(mapping, mapping->page_count);
	struct contents *contents =
		region_at(address + (MAX(page, mapping->iova) - mapping->iova))->contents;

	if (!node_open_dma(page))
		return false;
	contents->pins++;
	contents->references++;
	mapping->pages[mapping->page_count++] = contents;
	return true;
}

long dma_map(struct list *mappings, uintptr_t address, uint64_t iova, uint64_t size)
{
	struct mapping *mapping;
	size_t page_count;
	long result;

	if (!size || (address | iova | size) % FRAME_SIZE)
		return -EINVAL;
	for_each_item(other, mappings, struct mapping, link)
		if (overlaps(other, iova, size))
			return -EEXIST;
	result = check_memory(address, iova, size);
	if (result)
		return result;
	page_count = howmany(iova % LARGE_SIZE + size, LARGE_SIZE);
	mapping = heap_take(sizeof(*mapping) + page_count * sizeof(struct contents *));
	if (!mapping)
		return -ENOMEM;
	*mapping = (struct mapping){ .iova = iova, .size = size };
	while (mapping->page_count < page_count) {
		if (!open_next_page(mapping, address)) {
			release(mapping);
			return -ENOSPC;
		}
	}
	list_add_before(mappings, &mapping->link);
	return 0;
}

long dma_unmap(struct list *mappings, uint64_t iova, uint64_t size)
{
	long unmapped = 0;

	for_each_item(mapping, mappings, struct mapping, link)
		if (overlaps(mapping, iova, size) &&
		    (mapping->iova < iova || mapping->iova + mapping->size - iova > size))
			return -EINVAL; /* it would split one */
	for_each_item(mapping, mappings, struct mapping, link) {
		if (overlaps(mapping, iova, size)) {
			unmapped += mapping->size;
			release(mapping);
		}
	}
	return unmapped;
}
