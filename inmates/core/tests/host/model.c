// SPDX-License-Identifier: GPL-2.0-only
/* The model of capabilities. It recurses and searches where the kernel may not. */
#include "model.h"

#define SMALL_ALIGNMENT 64

struct record records[MODEL_RECORDS];

struct record *model_find(const struct record *holder, uint64_t index)
{
	for_each_record(record)
		if (record->holder == holder && record->index == index)
			return record;
	return NULL;
}

static struct record *add(struct record value, struct record *parent, struct record *holder,
			  uint64_t index)
{
	struct record *record = records;

	while (record->type != CORE_EMPTY)
		record++;
	*record = value;
	record->parent = parent;
	record->holder = holder;
	record->index = index;
	return record;
}

void model_revoke(const struct record *record)
{
	for_each_record(other)
		if (other->parent == record)
			model_delete(other);
}

void model_delete(struct record *record)
{
	if (!record)
		return;
	record->type = CORE_EMPTY;
	for_each_record(other)
		if (other->parent == record || other->holder == record)
			model_delete(other);
}

static bool usable(const struct record *record, enum core_type type)
{
	return record && record->type == type && record->rights & CORE_WRITE;
}

static bool has_room(const struct record *table, uint64_t index)
{
	return usable(table, CORE_TABLE) && index < table->size &&
	       !model_find(table->original, index);
}

static bool has_children(const struct record *record)
{
	for_each_record(other)
		if (other->parent == record)
			return true;
	return false;
}

static struct record *make(struct record *untyped, enum core_type type, uint64_t size,
			   struct record *holder, uint64_t index)
{
	const uint64_t sizes[] = {
		[CORE_UNTYPED] = size,
		[CORE_FRAME] = size,
		[CORE_TABLE] = size * sizeof(struct capability),
		[CORE_SPACE] = sizeof(struct page_table),
		[CORE_THREAD] = sizeof(struct thread),
		[CORE_ENDPOINT] = sizeof(struct endpoint),
		[CORE_INTERRUPT] = sizeof(struct interrupt),
		[CORE_PAGE_TABLE] = sizeof(struct page_table),
	};
	bool paged = type <= CORE_FRAME || type == CORE_SPACE || type == CORE_PAGE_TABLE;
	struct record *made;
	uint64_t offset;

	if (!has_children(untyped))
		untyped->used = 0;
	offset = ALIGN_UP(untyped->used, paged ? PAGE_SIZE : SMALL_ALIGNMENT);
	if (offset + sizes[type] > untyped->size)
		return NULL;
	untyped->used = offset + sizes[type];
	made = add((struct record){ .type = type,
				    .rights = CORE_ALL_RIGHTS,
				    .address = untyped->address + offset,
				    .size = type == CORE_TABLE ? size : sizes[type] },
		   untyped, holder, index);
	made->original = made;
	return made;
}

bool model_retype(struct record *untyped, enum core_type type, uint64_t size, struct record *table,
		  uint64_t index)
{
	return usable(untyped, CORE_UNTYPED) && has_room(table, index) &&
	       make(untyped, type, size, table->original, index);
}

bool model_copy(struct record *source, struct record *table, uint64_t index, uint64_t rights)
{
	if (!source || source->type == CORE_UNTYPED || !has_room(table, index))
		return false;
	add(*source, source, table->original, index)->rights &= rights;
	return true;
}

static uint64_t index_at(uint64_t address, unsigned int level)
{
	for (address /= PAGE_SIZE; level; level--)
		address /= PAGE_TABLE_SLOTS;
	return address % PAGE_TABLE_SLOTS;
}

/* With `untyped`, it makes the page tables that are missing. */
static struct record *last_table(struct record *space, uint64_t address, struct record *untyped)
{
	struct record *table = space->original;

	for (unsigned int level = 3; table && level; level--) {
		struct record *next = model_find(table, index_at(address, level));

		if (!next && untyped)
			next = make(untyped, CORE_PAGE_TABLE, 0, table, index_at(address, level));
		table = next;
	}
	return table;
}

bool model_map(struct record *space, struct record *frame, uint64_t address, uint64_t rights,
	       struct record *untyped)
{
	struct record *table;

	if (!usable(space, CORE_SPACE) || !usable(untyped, CORE_UNTYPED) || !frame ||
	    frame->type != CORE_FRAME || !(rights & CORE_READ) || rights & ~frame->rights ||
	    rights == CORE_ALL_RIGHTS)
		return false;
	table = last_table(space, address, untyped);
	if (!table)
		return false;
	model_delete(model_find(table, index_at(address, 0)));
	add((struct record){ .type = CORE_MAPPING,
			     .rights = rights,
			     .address = frame->address,
			     .size = PAGE_SIZE },
	    frame, table, index_at(address, 0));
	return true;
}

bool model_unmap(struct record *space, uint64_t address)
{
	struct record *table;

	if (!usable(space, CORE_SPACE))
		return false;
	table = last_table(space, address, NULL);
	if (table)
		model_delete(model_find(table, index_at(address, 0)));
	return true;
}

bool model_configure(struct record *thread, struct record *given[THREAD_SLOTS])
{
	if (!usable(thread, CORE_THREAD) || !usable(given[THREAD_TABLE], CORE_TABLE) ||
	    !usable(given[THREAD_SPACE], CORE_SPACE) ||
	    !usable(given[THREAD_FAULTS], CORE_ENDPOINT))
		return false;
	for (unsigned int i = 0; i < THREAD_SLOTS; i++) {
		model_delete(model_find(thread->original, i));
		add(*given[i], given[i], thread->original, i);
	}
	return true;
}
