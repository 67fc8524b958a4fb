// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes objects out of untyped memory, from the bottom up. All beyond `used` is zero. Memory comes
 * back only when every object is gone, and is then zeroed from the top down.
 */
#include "kernel.h"

#define SMALL_ALIGNMENT 64

struct shape {
	uint64_t bytes; /* 0 if there is no such object */
	uint64_t alignment;
};

static struct shape shape_of(uint64_t type, uint64_t size)
{
	switch (type) {
	case CORE_UNTYPED:
		return (struct shape){ size % PAGE_SIZE ? 0 : size, PAGE_SIZE };
	case CORE_FRAME:
		return (struct shape){ size % PAGE_SIZE ? 0 : size,
				       size % LARGE_PAGE_SIZE ? PAGE_SIZE : LARGE_PAGE_SIZE };
	case CORE_TABLE:
		return (struct shape){ size > CORE_MAX_SLOTS ? 0 : size * sizeof(struct capability),
				       SMALL_ALIGNMENT };
	case CORE_SPACE:
	case CORE_PAGE_TABLE:
		return (struct shape){ sizeof(struct page_table), PAGE_SIZE };
	case CORE_THREAD:
		return (struct shape){ sizeof(struct thread), SMALL_ALIGNMENT };
	case CORE_ENDPOINT:
		return (struct shape){ sizeof(struct endpoint), SMALL_ALIGNMENT };
	case CORE_INTERRUPT:
		return (struct shape){ sizeof(struct interrupt), SMALL_ALIGNMENT };
	case CORE_KCB: /* and its spare */
		return (struct shape){ 2 * KCB_SIZE, PAGE_SIZE };
	default:
		return (struct shape){ 0, 1 };
	}
}

static bool reclaim(struct capability *untyped)
{
	while (!untyped->child && untyped->used) {
		if (!take_step())
			return false;
		untyped->used = ALIGN_UP(untyped->used, PAGE_SIZE) - PAGE_SIZE;
		memset((char *)untyped->object + untyped->used, 0, PAGE_SIZE);
	}
	return true;
}

enum core_error untyped_retype(struct capability *untyped, uint64_t type, uint64_t size,
			       struct place place)
{
	struct shape shape = shape_of(type, size);
	enum core_error error = place_check(place, untyped);
	uint64_t offset;
	void *object;

	if (!shape.bytes)
		return CORE_ERROR_ARGUMENT;
	if (error)
		return error;
	if (!reclaim(untyped))
		return CORE_AGAIN;
	offset = ALIGN_UP(untyped->number + untyped->used, shape.alignment) - untyped->number;
	if (!range_within(offset, shape.bytes, untyped->size))
		return CORE_ERROR_NO_MEMORY;

	object = (char *)untyped->object + offset;
	untyped->used = offset + shape.bytes;
	if (type == CORE_SPACE)
		space_init(object);
	else if (type == CORE_THREAD)
		thread_init(object);
	capability_insert(place, untyped,
			  (struct capability){ .type = type,
					       .rights = CORE_ALL_RIGHTS,
					       .flags = CAPABILITY_ORIGINAL,
					       .object = object,
					       .size = type == CORE_TABLE ? size : shape.bytes });
	return CORE_OK;
}
