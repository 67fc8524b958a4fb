// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tree of capabilities. Deleting one deletes all that was derived from it and, if it is an
 * object's original, all that the object holds. That goes from the leaves up, one capability at a
 * time, so it can stop anywhere and leave everything consistent.
 */
#include "kernel.h"

struct kernel kernel;

static unsigned int depth_at(struct place place, const struct capability *parent)
{
	return 1 + (place.holder->depth > parent->depth ? place.holder->depth : parent->depth);
}

enum core_error place_check(struct place place, const struct capability *parent)
{
	if (place.slot->type != CORE_EMPTY)
		return CORE_ERROR_OCCUPIED;
	return depth_at(place, parent) > CORE_MAX_DEPTH ? CORE_ERROR_LIMIT : CORE_OK;
}

void capability_insert(struct place place, struct capability *parent, struct capability value)
{
	value.depth = depth_at(place, parent);
	value.sibling = parent->child;
	value.link = &parent->child;
	*place.slot = value;
	if (parent->child)
		parent->child->link = &place.slot->sibling;
	parent->child = place.slot;
}

struct capability capability_clone(const struct capability *source)
{
	return (struct capability){
		.type = source->type,
		.rights = source->rights,
		.flags = source->flags & CAPABILITY_DEVICE,
		.object = source->object,
		.size = source->size,
		.data = source->data,
	};
}

static bool narrow(struct capability *copy, uint64_t first, uint64_t size)
{
	if (copy->type == CORE_ENDPOINT && !copy->badge && !size) {
		copy->badge = first;
		return true;
	}
	if (!size)
		return !first;
	if (copy->type != CORE_PORTS && (copy->type != CORE_FRAME || (first | size) % PAGE_SIZE))
		return false;
	if (!range_within(first, size, copy->size))
		return false;
	copy->number += first;
	copy->size = size;
	return true;
}

enum core_error capability_copy(struct capability *source, struct place place, uint64_t rights,
				uint64_t first, uint64_t size)
{
	struct capability copy = capability_clone(source);
	enum core_error error = place_check(place, source);

	/* Two holders of untyped memory would hand out the same bytes. */
	if (copy.type == CORE_EMPTY || copy.type == CORE_UNTYPED || copy.type == CORE_DMA_WINDOW)
		return CORE_ERROR_CAPABILITY;
	if (error)
		return error;
	if (!narrow(&copy, first, size))
		return CORE_ERROR_ARGUMENT;
	copy.rights &= rights;
	capability_insert(place, source, copy);
	return CORE_OK;
}

/* Goes round from where the last search ended, so emptying an object takes linear time. */
static struct capability *find_occupied(struct capability *holder, struct capability *slots,
					uint32_t count)
{
	for (uint32_t tried = 0; tried < count; tried++) {
		if (slots[holder->hint].type != CORE_EMPTY)
			return &slots[holder->hint];
		if (++holder->hint == count)
			holder->hint = 0;
	}
	return NULL;
}

static struct capability *find_content(struct capability *holder)
{
	void *object = holder->object;

	if (!(holder->flags & CAPABILITY_ORIGINAL))
		return NULL;
	switch (holder->type) {
	case CORE_TABLE:
		return find_occupied(holder, object, holder->size);
	case CORE_SPACE:
	case CORE_PAGE_TABLE:
		return find_occupied(holder, ((struct page_table *)object)->slots,
				     PAGE_TABLE_SLOTS);
	case CORE_THREAD:
		return find_occupied(holder, ((struct thread *)object)->slots, THREAD_SLOTS);
	case CORE_INTERRUPT:
		return find_occupied(holder, ((struct interrupt *)object)->slots, INTERRUPT_SLOTS);
	default:
		return NULL;
	}
}

static void release(struct capability *capability)
{
	bool original = capability->flags & CAPABILITY_ORIGINAL;

	if (capability->flags & CAPABILITY_BINDING) {
		interrupt_unbind(capability->data);
	} else if (capability->type == CORE_MAPPING || capability->type == CORE_PAGE_TABLE) {
		*capability->entry = 0;
		cpu_drop_translations();
	} else if (capability->type == CORE_DMA_WINDOW) {
		device_set_dma(capability->slot, physical_address(capability->object),
			       capability->size, false);
	} else if (capability->flags & CAPABILITY_BORROWED) {
		spare_take_back(capability);
	} else if (capability->type == CORE_SPACE && original) {
		cpu_drop_translations();
	} else if (capability->type == CORE_THREAD && original) {
		thread_destroy(capability->object);
	}
}

void capability_remove(struct capability *capability)
{
	release(capability);
	if (capability->link)
		*capability->link = capability->sibling;
	if (capability->sibling)
		capability->sibling->link = capability->link;
	*capability = (struct capability){ 0 };
}

static struct thread *find_blocked(const struct capability *capability)
{
	const struct endpoint *endpoint = capability->object;

	if (capability->type != CORE_ENDPOINT || !(capability->flags & CAPABILITY_ORIGINAL))
		return NULL;
	return endpoint->callers ?: endpoint->receivers;
}

/* Each step down is to a deeper capability, so there are CORE_MAX_DEPTH at most. */
static void delete_one(struct capability *capability)
{
	struct capability *below;
	struct thread *blocked;

	while ((below = capability->child ?: find_content(capability)))
		capability = below;
	blocked = find_blocked(capability);
	if (blocked)
		thread_cancel(blocked);
	else
		capability_remove(capability);
}

enum core_error capability_revoke(struct capability *capability)
{
	while (capability->child) {
		if (!take_step())
			return CORE_AGAIN;
		delete_one(capability->child);
	}
	return CORE_OK;
}

enum core_error capability_delete(struct capability *capability)
{
	while (capability->type != CORE_EMPTY) {
		if (!take_step())
			return CORE_AGAIN;
		delete_one(capability);
	}
	return CORE_OK;
}
