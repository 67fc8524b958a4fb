// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address spaces. Behind each page table entry is a capability derived from the frame, so revoking
 * a frame unmaps it everywhere. The kernel never follows a program's pointer: it looks the address
 * up among those capabilities, and goes through the direct map.
 */
#include <cloister/core-image.h>
#include "kernel.h"

#define PAGE_SHIFT 12
#define LEVEL_BITS 9
#define TOP_LEVEL  3 /* level 0 maps 4 KiB pages, and level 1 large ones */

void space_init(struct page_table *root)
{
	const uint64_t *kernel_root = direct(core_cell->kernel_root);
	const unsigned int half = PAGE_TABLE_SLOTS / 2;

	memcpy(&root->entries[half], &kernel_root[half], half * sizeof(uint64_t));
}

static uint64_t span_of(unsigned int level)
{
	return BIT(PAGE_SHIFT + level * LEVEL_BITS);
}

/* One entry of one page table. */
struct cursor {
	struct place place;
	uint64_t *entry;
	unsigned int level;
};

/* Goes down to `level`, or to an entry above it that holds no page table. */
static struct cursor walk(const struct capability *space, uint64_t address, unsigned int level)
{
	struct cursor cursor = { .place.holder = space, .level = TOP_LEVEL };

	for (;; cursor.level--) {
		struct page_table *table = cursor.place.holder->object;
		unsigned int index = address / span_of(cursor.level) % PAGE_TABLE_SLOTS;

		cursor.place.slot = &table->slots[index];
		cursor.entry = &table->entries[index];
		if (cursor.level == level || cursor.place.slot->type != CORE_PAGE_TABLE)
			return cursor;
		cursor.place.holder = cursor.place.slot;
	}
}

static enum core_error add_table(struct capability *untyped, struct cursor cursor)
{
	struct capability *table = cursor.place.slot;
	enum core_error error;

	if (table->type == CORE_MAPPING)
		return CORE_ERROR_ADDRESS; /* it would split a large page */
	error = untyped_retype(untyped, CORE_PAGE_TABLE, 0, cursor.place);
	if (error)
		return error;
	table->entry = cursor.entry;
	*cursor.entry = physical_address(table->object) | PTE_PRESENT | PTE_WRITE | PTE_USER;
	return CORE_OK;
}

static uint64_t entry_for(const struct capability *mapping)
{
	uint64_t entry = physical_address(mapping->object) | PTE_PRESENT | PTE_USER;

	if (mapping->rights & CORE_WRITE)
		entry |= PTE_WRITE;
	if (!(mapping->rights & CORE_EXECUTE))
		entry |= CLOISTER_PTE_NO_EXECUTE;
	if (mapping->flags & CAPABILITY_DEVICE)
		entry |= PTE_PCD | PTE_PWT;
	return mapping->size == LARGE_PAGE_SIZE ? entry | PTE_LARGE : entry;
}

static enum core_error map_page(const struct map_request *request, unsigned int level)
{
	struct capability mapping = capability_clone(request->frame);
	struct cursor cursor;
	enum core_error error;

	while ((cursor = walk(request->space, request->address, level)).level != level) {
		error = add_table(request->untyped, cursor);
		if (error)
			return error;
	}
	error = capability_delete(cursor.place.slot);
	if (error)
		return error;

	mapping.type = CORE_MAPPING;
	mapping.rights = request->rights & CORE_ALL_RIGHTS;
	mapping.number += request->offset;
	mapping.size = span_of(level);
	mapping.entry = cursor.entry;
	capability_insert(cursor.place, request->frame, mapping);
	*cursor.entry = entry_for(&mapping);
	return CORE_OK;
}

static bool user_range_valid(uint64_t address, uint64_t size, uint64_t alignment)
{
	return (address | size) % alignment == 0 && range_within(address, size, CORE_USER_END);
}

static enum core_error check_map(const struct map_request *request, uint64_t page_size)
{
	const unsigned int deepest = CORE_MAX_DEPTH - (TOP_LEVEL + 1);
	const struct capability *frame = request->frame;
	uint64_t rights = request->rights & ~CORE_LARGE;

	if (!(rights & CORE_READ) || rights & ~frame->rights ||
	    (rights & CORE_WRITE && rights & CORE_EXECUTE))
		return CORE_ERROR_RIGHTS;
	if (!user_range_valid(request->address, request->size, page_size))
		return CORE_ERROR_ADDRESS;
	if (!range_within(request->offset, request->size, frame->size) ||
	    (frame->number + request->offset) % page_size)
		return CORE_ERROR_ARGUMENT;
	if (frame->depth > deepest || request->space->depth > deepest ||
	    request->untyped->depth > deepest)
		return CORE_ERROR_LIMIT;
	return CORE_OK;
}

enum core_error space_map(struct map_request *request)
{
	unsigned int level = request->rights & CORE_LARGE ? 1 : 0;
	uint64_t page_size = span_of(level);
	enum core_error error = check_map(request, page_size);

	while (!error && request->size) {
		error = take_step() ? map_page(request, level) : CORE_AGAIN;
		if (error)
			break;
		request->offset += page_size;
		request->address += page_size;
		request->size -= page_size;
	}
	return error;
}

enum core_error space_unmap(struct capability *space, uint64_t *address, uint64_t *size)
{
	if (!user_range_valid(*address, *size, PAGE_SIZE))
		return CORE_ERROR_ADDRESS;
	while (*size) {
		struct cursor cursor = walk(space, *address, 0);
		uint64_t span = span_of(cursor.level), covered = span - *address % span;

		if (covered > *size)
			covered = *size;
		if (cursor.place.slot->type == CORE_MAPPING && covered != span)
			return CORE_ERROR_ADDRESS;
		if (!take_step() || capability_delete(cursor.place.slot))
			return CORE_AGAIN;
		*address += covered;
		*size -= covered;
	}
	return CORE_OK;
}

struct capability *space_find(uint64_t address, uint64_t rights)
{
	const struct capability *space = &kernel.current->slots[THREAD_SPACE];
	struct capability *mapping;

	if (space->type != CORE_SPACE || address >= CORE_USER_END)
		return NULL;
	mapping = walk(space, address, 0).place.slot;
	if (mapping->type != CORE_MAPPING || mapping->flags & CAPABILITY_DEVICE)
		return NULL;
	return rights & ~mapping->rights ? NULL : mapping;
}

void *space_pointer(uint64_t address, uint64_t alignment, uint64_t rights)
{
	const struct capability *mapping = space_find(address, rights);

	if (!mapping || address & (alignment - 1))
		return NULL;
	return (char *)mapping->object + (address & (mapping->size - 1));
}
