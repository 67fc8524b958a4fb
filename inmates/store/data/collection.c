// SPDX-License-Identifier: GPL-2.0-only
/* Collections, and freeing the large ones a little at a time. */
#include "base/memory.h"
#include "data/collection.h"
#include "data/hash.h"

#define PART_OVERHEAD 96
#define FREED_AT_ONCE 256

static struct collection *garbage;

struct collection *collection_create(enum type type)
{
	struct collection *collection = data_allocate(sizeof(*collection));

	memset(collection, 0, sizeof(*collection));
	collection->type = type;
	return collection;
}

struct collection *collection_copy(const struct collection *source)
{
	struct collection *copy = collection_create(source->type);

	if (source->type == TYPE_LIST) {
		for (int64_t index = source->list.first; index < source->list.end; index++)
			list_set(&copy->list, index, list_at(&source->list, index));
		return copy;
	}
	for_each_item(member, &source->members) {
		if (source->type == TYPE_ZSET)
			collection_put_scored(copy, item_name(member), ranked_of(member)->score);
		else
			collection_put(copy, item_name(member), item_value(member));
	}
	return copy;
}

size_t collection_length(const struct collection *collection)
{
	if (!collection)
		return 0;
	return collection->type == TYPE_LIST ? list_length(&collection->list)
					     : collection->members.count;
}

struct item *collection_find(const struct collection *collection, struct bytes name)
{
	return collection ? table_find(&collection->members, name, hash_of(name)) : NULL;
}

size_t part_size(size_t length)
{
	return PART_OVERHEAD + length;
}

size_t collection_size(const struct collection *collection)
{
	size_t size = 0;

	if (!collection)
		return 0;
	if (collection->type == TYPE_LIST) {
		for (int64_t index = collection->list.first; index < collection->list.end; index++)
			size += part_size(list_at(&collection->list, index).length);
		return size;
	}
	for_each_item(member, &collection->members)
		size += part_size(member->name_length + member->value_length);
	return size;
}

bool collection_put(struct collection *collection, struct bytes name, struct bytes value)
{
	uint32_t hash = hash_of(name);
	struct item *member = table_find(&collection->members, name, hash);
	bool is_new = !member;

	if (is_new) {
		member = item_create(name, hash, value.length);
		table_add(&collection->members, member);
	} else {
		member = table_resize_value(&collection->members, member, value.length);
	}
	memcpy(item_value_data(member), value.data, value.length);
	return is_new;
}

bool collection_put_scored(struct collection *collection, struct bytes name, double score)
{
	uint32_t hash = hash_of(name);
	struct item *member = table_find(&collection->members, name, hash);
	struct ranked *node;

	if (member) {
		node = ranked_of(member);
		ranking_remove(&collection->ranking, node);
	} else {
		node = data_allocate(sizeof(*node) + sizeof(*member) + name.length);
		item_init(ranked_item(node), name, hash, 0);
		table_add(&collection->members, ranked_item(node));
	}
	node->score = score;
	ranking_add(&collection->ranking, node);
	return !member;
}

static void discard_later(struct collection *collection)
{
	collection->next_garbage = garbage;
	garbage = collection;
}

static void free_member(const struct collection *collection, struct item *member)
{
	if (collection->type == TYPE_KEYS && member->type != TYPE_STRING)
		discard_later(collection_of(member));
	if (collection->type == TYPE_ZSET)
		data_free(ranked_of(member), sizeof(struct ranked) + item_size(member));
	else
		item_free(member);
}

void collection_remove(struct collection *collection, struct item *member)
{
	if (collection->type == TYPE_ZSET)
		ranking_remove(&collection->ranking, ranked_of(member));
	table_remove(&collection->members, member);
	free_member(collection, member);
}

/* Returns whether that was the last of it. */
static bool free_some_members(struct collection *collection)
{
	uint64_t cursor = collection->freed;

	for (int i = 0; i < FREED_AT_ONCE && cursor < TABLE_END; i++) {
		struct item *member = table_scan(&collection->members, &cursor);

		for (struct item *next; member; member = next) {
			next = member->next;
			free_member(collection, member);
		}
	}
	collection->freed = cursor;
	if (cursor == TABLE_END)
		table_free(&collection->members);
	return cursor == TABLE_END;
}

static bool free_some_elements(struct list *list)
{
	list_keep(list, list->first + FREED_AT_ONCE, list->end);
	return !list_length(list);
}

void collection_discard(struct collection *collection)
{
	if (collection->type == TYPE_LIST ? free_some_elements(&collection->list)
					  : free_some_members(collection))
		data_free(collection, sizeof(*collection));
	else
		discard_later(collection);
}

bool garbage_collect(void)
{
	struct collection *collection = garbage;

	if (!collection)
		return false;
	garbage = collection->next_garbage;
	collection_discard(collection);
	return true;
}
