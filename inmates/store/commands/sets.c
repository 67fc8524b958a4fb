// SPDX-License-Identifier: GPL-2.0-only
/* Commands on one set. */
#include "commands/commands.h"

static void add(const struct call *call)
{
	size_t added = 0;
	struct key key;

	if (!open_typed(call, 1, TYPE_SET, &key))
		return;
	for (size_t i = 2; i < call->count; i++)
		added += change_member(&key, call->arguments[i]);
	reply_integer(added);
}

static void list_members(const struct call *call)
{
	struct key key;

	if (open_typed(call, 1, TYPE_SET, &key))
		reply_members(key_collection(&key), false);
}

static void has_members(const struct call *call)
{
	struct key key;

	if (!open_typed(call, 1, TYPE_SET, &key))
		return;
	reply_array(call->count - 2);
	for (size_t i = 2; i < call->count; i++)
		reply_integer(collection_find(key_collection(&key), call->arguments[i]) != NULL);
}

static void move(const struct call *call)
{
	struct key from, to;
	struct item *member;

	if (!open_typed(call, 1, TYPE_SET, &from) ||
	    (from.item && !open_typed(call, 2, TYPE_SET, &to)))
		return;
	member = from.item ? collection_find(key_collection(&from), call->arguments[3]) : NULL;
	if (member && from.item != to.item) {
		change_remove(&from, member);
		change_member(&to, call->arguments[3]);
	}
	reply_integer(member != NULL);
}

static void pop_members(const struct call *call, struct key *key, struct item **members,
			size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += part_size(members[i]->name_length);
	if (!need_space(call, size))
		return;
	if (call->count > 2)
		reply_array(count);
	for (size_t i = 0; i < count; i++)
		reply_bulk(item_name(members[i]));
	for (size_t i = 0; i < count && !reply.overflowed; i++)
		change_remove(key, members[i]);
}

static void pop(const struct call *call)
{
	struct buffer sample = {};
	struct item **members;
	int64_t count = 1;
	struct key key;

	if (call->count > 3) {
		refuse_syntax();
		return;
	}
	if ((call->count > 2 && !read_count(call->arguments[2], &count)) ||
	    !open_typed(call, 1, TYPE_SET, &key))
		return;
	if (call->count > 2 && (size_t)count >= collection_length(key_collection(&key))) {
		reply_members(key_collection(&key), false);
		if (!reply.overflowed)
			change_delete(&key);
	} else if (!key.item) {
		reply_null();
	} else if ((members = sample_members(key_collection(&key), count, &sample))) {
		pop_members(call, &key, members, count);
		buffer_free(&sample);
	}
}

const struct command set_commands[] = {
	{ "sadd", add, -3, ADDS, 0 },
	{ "smembers", list_members, 2, 0, 0 },
	{ "smismember", has_members, -3, 0, 0 },
	{ "smove", move, 4, ADDS | TWO_KEYS, 0 },
	{ "spop", pop, -2, WRITES, 0 },
	{ "srem", command_remove_members, -3, WRITES, TYPE_SET },
	{ "scard", command_count_members, 2, 0, TYPE_SET },
	{ "sismember", command_has_member, 3, 0, TYPE_SET },
	{ "srandmember", command_random_members, -2, 0, TYPE_SET },
	{},
};
