// SPDX-License-Identifier: GPL-2.0-only
/* What several types of collection do alike. */
#include "commands/commands.h"
#include "data/hash.h"
#include "server/blocking.h"

void command_count_members(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, call->command->variant, &key))
		reply_integer(collection_length(key_collection(&key)));
}

void command_has_member(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, call->command->variant, &key))
		reply_integer(collection_find(key_collection(&key), call->arguments[2]) != NULL);
}

void command_remove_members(const struct call *call)
{
	size_t removed = 0;
	struct key key;

	if (!open_typed(call, 1, call->command->variant, &key))
		return;
	for (size_t i = 2; i < call->count; i++) {
		struct item *member = collection_find(key_collection(&key), call->arguments[i]);

		if (member) {
			change_remove(&key, member);
			removed++;
		}
	}
	reply_integer(removed);
}

void reply_member(const struct collection *collection, const struct item *member, bool with_value)
{
	reply_bulk(item_name(member));
	if (with_value && collection->type == TYPE_ZSET)
		reply_score(ranked_of(member)->score);
	else if (with_value)
		reply_bulk(item_value(member));
}

void reply_members(const struct collection *collection, bool with_values)
{
	size_t length = collection_length(collection);

	if (collection && collection->type == TYPE_ZSET) {
		reply_ranked(collection, (struct span){ 0, length }, false, with_values);
		return;
	}
	reply_array(length << with_values);
	if (collection)
		for_each_item(member, &collection->members)
			reply_member(collection, member, with_values);
}

struct item **sample_members(const struct collection *collection, size_t count,
			     struct buffer *sample)
{
	const size_t sparse = 8;
	size_t left = collection_length(collection), taken = 0;
	struct item **members;

	members = borrow(sample, count * sizeof(void *));
	if (!members)
		return NULL;
	if (count > left / sparse) {
		for_each_item(member, &collection->members)
			if (random_below(left--) < count - taken)
				members[taken++] = member;
		return members;
	}
	while (taken < count) {
		members[taken] = table_random(&collection->members);
		if (!members[taken]->picked)
			members[taken++]->picked = true;
	}
	while (taken)
		members[--taken]->picked = false;
	return members;
}

static void reply_sample(const struct collection *collection, int64_t count, bool with_values)
{
	struct buffer sample = {};
	struct item **members;

	if (!collection || count >= (int64_t)collection_length(collection)) {
		reply_members(collection, with_values);
	} else if (count < 0) {
		reply_array(-count << with_values);
		for (; count && !reply.overflowed; count++)
			reply_member(collection, table_random(&collection->members), with_values);
	} else if ((members = sample_members(collection, count, &sample))) {
		reply_array(count << with_values);
		for (int64_t i = 0; i < count; i++)
			reply_member(collection, members[i], with_values);
		buffer_free(&sample);
	}
}

static bool read_sample_size(const struct call *call, int64_t *count)
{
	enum type type = call->command->variant;

	if (type == TYPE_SET && call->count > 3)
		return refuse_syntax();
	if (!read_integer(call->arguments[2], count))
		return false;
	if (call->count > 4 ||
	    (call->count == 4 &&
	     !is_word(call->arguments[3], type == TYPE_HASH ? "withvalues" : "withscores")))
		return refuse_syntax();
	return *count >= -(int64_t)MAX_ARGUMENTS || reply_error("ERR value is out of range");
}

void command_random_members(const struct call *call)
{
	int64_t count = 0;
	struct key key;

	if ((call->count > 2 && !read_sample_size(call, &count)) ||
	    !open_typed(call, 1, call->command->variant, &key))
		return;
	if (call->count > 2)
		reply_sample(key_collection(&key), count, call->count > 3);
	else if (key.item)
		reply_bulk(item_name(table_random(&key_collection(&key)->members)));
	else
		reply_null();
}

void pop_first_or_block(const struct call *call, enum type type,
			void (*pop)(const struct call *call, struct key *key))
{
	int64_t timeout_ms = 0;
	struct key key;

	if (!read_timeout(call->arguments[call->count - 1], &timeout_ms))
		return;
	for (size_t i = 1; i < call->count - 1; i++) {
		if (!open_typed(call, i, type, &key))
			return;
		if (key.item) {
			pop(call, &key);
			return;
		}
	}
	if (!blocking_begin(call->client, call->arguments + 1, call->count - 2, timeout_ms))
		reply_null_array();
}
