// SPDX-License-Identifier: GPL-2.0-only
/* Commands on lists. */
#include "base/number.h"
#include "commands/commands.h"
#include "server/blocking.h"

enum variant {
	LEFT = 0,
	RIGHT = 1 << 0,
	IF_PRESENT = 1 << 1,
	BLOCKS = 1 << 2,
	NAMES_ENDS = 1 << 3,
};

/* A missing key has an empty one. */
static const struct list *list_of(const struct key *key)
{
	static const struct list empty;

	return key->item ? &key_collection(key)->list : &empty;
}

static int64_t index_from_end(const struct list *list, bool right, size_t distance)
{
	return right ? list->end - 1 - (int64_t)distance : list->first + (int64_t)distance;
}

static bool need_slots(const struct key *key, size_t count)
{
	return need_block(list_growth(list_of(key), list_length(list_of(key)) + count));
}

static void push_one(struct key *key, bool right, struct bytes value)
{
	change_element(key, right ? list_of(key)->end : list_of(key)->first - 1, value);
}

static void drop(struct key *key, bool right, size_t count)
{
	const struct list *list = list_of(key);

	if (count)
		change_keep(key, list->first + (right ? 0 : (int64_t)count),
			    list->end - (right ? (int64_t)count : 0));
}

static void push(const struct call *call)
{
	int variant = call->command->variant;
	struct key key;

	if (!open_typed(call, 1, TYPE_LIST, &key) || !need_slots(&key, call->count - 2))
		return;
	for (size_t i = 2; i < call->count && (key.item || !(variant & IF_PRESENT)); i++)
		push_one(&key, variant & RIGHT, call->arguments[i]);
	reply_integer(list_length(list_of(&key)));
}

static void pop_into_reply(struct key *key, bool right, size_t count)
{
	const struct list *list = list_of(key);

	for (size_t i = 0; i < count; i++)
		reply_bulk(list_at(list, index_from_end(list, right, i)));
	if (!reply.overflowed)
		drop(key, right, count);
}

static void pop(const struct call *call)
{
	int64_t count = 1;
	struct key key;

	if (call->count > 3) {
		refuse_arity(call->command->name);
		return;
	}
	if ((call->count > 2 && !read_count(call->arguments[2], &count)) ||
	    !open_typed(call, 1, TYPE_LIST, &key))
		return;
	count = MIN((size_t)count, list_length(list_of(&key)));
	if (call->count > 2 && key.item)
		reply_array(count);
	else if (call->count > 2)
		reply_null_array();
	else if (!key.item)
		reply_null();
	pop_into_reply(&key, call->command->variant & RIGHT, count);
}

static void pop_with_key(const struct call *call, struct key *key)
{
	reply_array(2);
	reply_bulk(key->name);
	pop_into_reply(key, call->command->variant & RIGHT, 1);
}

static void pop_or_block(const struct call *call)
{
	pop_first_or_block(call, TYPE_LIST, pop_with_key);
}

static bool read_end(struct bytes word, bool *right)
{
	*right = is_word(word, "right");
	return *right || is_word(word, "left") || refuse_syntax();
}

static void move_element(const struct call *call, struct key *from, bool from_right, bool to_right)
{
	int64_t index = index_from_end(list_of(from), from_right, 0);
	struct bytes value = list_at(list_of(from), index);
	struct key to;

	if (!open_typed(call, 2, TYPE_LIST, &to) || !need_space(call, value.length) ||
	    !need_slots(&to, 1))
		return;
	reply_bulk(value);
	if (to.item == from->item && to_right == from_right)
		return;
	push_one(&to, to_right, value);
	drop(from, from_right, 1);
}

static void move(const struct call *call)
{
	int variant = call->command->variant;
	bool from_right = true, to_right = false;
	int64_t timeout_ms = 0;
	struct key from;

	if (variant & NAMES_ENDS &&
	    !(read_end(call->arguments[3], &from_right) && read_end(call->arguments[4], &to_right)))
		return;
	if ((variant & BLOCKS && !read_timeout(call->arguments[call->count - 1], &timeout_ms)) ||
	    !open_typed(call, 1, TYPE_LIST, &from))
		return;
	if (from.item)
		move_element(call, &from, from_right, to_right);
	else if (!(variant & BLOCKS) || reply.nested)
		reply_null();
	else if (!blocking_begin(call->client, call->arguments + 1, 1, timeout_ms))
		reply_null_array();
}

static bool find_index(const struct list *list, int64_t position, int64_t *index)
{
	size_t distance = position < 0 ? ~position : position;

	if (distance >= list_length(list))
		return false;
	*index = index_from_end(list, position < 0, distance);
	return true;
}

static void get(const struct call *call)
{
	int64_t position = 0, index;
	struct key key;

	if (!open_typed(call, 1, TYPE_LIST, &key) ||
	    (key.item && !read_integer(call->arguments[2], &position)))
		return;
	if (find_index(list_of(&key), position, &index))
		reply_value(list_at(list_of(&key), index));
	else
		reply_null();
}

static void set(const struct call *call)
{
	int64_t position = 0, index;
	struct key key;

	if (!open_typed(call, 1, TYPE_LIST, &key) ||
	    (key.item && !read_integer(call->arguments[2], &position)))
		return;
	if (!find_index(list_of(&key), position, &index)) {
		reply_error(key.item ? "ERR index out of range" : "ERR no such key");
		return;
	}
	change_element(&key, index, call->arguments[3]);
	reply_ok();
}

static bool open_span(const struct call *call, struct key *key, struct span *span)
{
	int64_t start, stop;

	if (!read_integer(call->arguments[2], &start) || !read_integer(call->arguments[3], &stop) ||
	    !open_typed(call, 1, TYPE_LIST, key))
		return false;
	*span = span_between(start, stop, list_length(list_of(key)));
	return true;
}

static void range(const struct call *call)
{
	const struct list *list;
	struct span span;
	struct key key;

	if (!open_span(call, &key, &span))
		return;
	list = list_of(&key);
	reply_array(span.count);
	for (size_t i = 0; i < span.count; i++)
		reply_bulk(list_at(list, index_from_end(list, false, span.first + i)));
}

static void trim(const struct call *call)
{
	struct span span;
	struct key key;

	if (!open_span(call, &key, &span))
		return;
	if (span.count) {
		int64_t first = index_from_end(list_of(&key), false, span.first);

		change_keep(&key, first, first + (int64_t)span.count);
	} else {
		change_delete(&key);
	}
	reply_ok();
}

/* A change in the middle renumbers the elements from there to the nearer end. */
static bool need_space_to_shift(const struct call *call, const struct list *list, bool right,
				size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += part_size(list_at(list, index_from_end(list, right, i)).length);
	return need_space(call, size);
}

static void insert_at(const struct call *call, struct key *key, size_t position)
{
	const struct list *list = list_of(key);
	bool right = position > list_length(list) / 2;
	size_t shifted = right ? list_length(list) - position : position;
	int64_t inwards = right ? -1 : 1, index = index_from_end(list, right, 0) - inwards;

	if (!need_space_to_shift(call, list, right, shifted) || !need_slots(key, 1))
		return;
	for (; shifted; shifted--, index += inwards)
		change_element(key, index, list_at(list, index + inwards));
	change_element(key, index, call->arguments[4]);
	reply_integer(list_length(list));
}

static bool equals_at(const struct list *list, bool right, size_t distance, struct bytes value)
{
	return bytes_equal(list_at(list, index_from_end(list, right, distance)), value);
}

static void insert(const struct call *call)
{
	bool after = is_word(call->arguments[2], "after");
	struct key key;

	if (!(after || is_word(call->arguments[2], "before") || refuse_syntax()) ||
	    !open_typed(call, 1, TYPE_LIST, &key))
		return;
	for (size_t i = 0; i < list_length(list_of(&key)); i++) {
		if (equals_at(list_of(&key), false, i, call->arguments[3])) {
			insert_at(call, &key, i + after);
			return;
		}
	}
	reply_integer(key.item ? -1 : 0);
}

/* Removes the copies of @value that lie between these distances from one end, both included. */
static void close_gaps(struct key *key, bool right, size_t nearest, size_t farthest,
		       struct bytes value)
{
	const struct list *list = list_of(key);
	size_t gap = 0;

	for (size_t i = farthest + 1; i--;) {
		if (i >= nearest && equals_at(list, right, i, value))
			gap++;
		else
			change_element(key, index_from_end(list, right, i + gap),
				       list_at(list, index_from_end(list, right, i)));
	}
	drop(key, right, gap);
}

static void remove_value(const struct call *call)
{
	struct bytes value = call->arguments[3];
	size_t found = 0, nearest = 0, farthest = 0, length, wanted;
	int64_t count;
	struct key key;
	bool right;

	if (!read_integer(call->arguments[2], &count) || !open_typed(call, 1, TYPE_LIST, &key))
		return;
	right = count < 0;
	length = list_length(list_of(&key));
	wanted = (right ? -(size_t)count : (size_t)count) ?: length;
	for (size_t i = 0; i < length && found < wanted; i++) {
		if (equals_at(list_of(&key), right, i, value)) {
			nearest = found++ ? nearest : i;
			farthest = i;
		}
	}
	if (nearest + farthest >= length) {
		size_t mirrored = length - 1 - nearest;

		nearest = length - 1 - farthest;
		farthest = mirrored;
		right = !right;
	}
	if (found && !need_space_to_shift(call, list_of(&key), right, farthest))
		return;
	if (found)
		close_gaps(&key, right, nearest, farthest, value);
	reply_integer(found);
}

struct search {
	int64_t rank, count, limit;
};

static bool read_search_option(struct bytes option, struct bytes value, struct search *search)
{
	if (is_word(option, "count"))
		return (parse_integer(value, &search->count) && search->count >= 0) ||
		       reply_error("ERR COUNT can't be negative");
	if (is_word(option, "maxlen"))
		return (parse_integer(value, &search->limit) && search->limit >= 0) ||
		       reply_error("ERR MAXLEN can't be negative");
	if (!is_word(option, "rank"))
		return refuse_syntax();
	return read_integer(value, &search->rank) &&
	       (search->rank ||
		reply_error(
			"ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list"));
}

static void position(const struct call *call)
{
	struct search search = { .rank = 1, .count = -1 };
	size_t mark = reply_mark(), found = 0, skipped, wanted, length;
	struct key key;

	for (size_t i = 3; i < call->count; i += 2)
		if (!(i + 1 < call->count ? read_search_option(call->arguments[i],
							       call->arguments[i + 1], &search)
					  : refuse_syntax()))
			return;
	if (!open_typed(call, 1, TYPE_LIST, &key))
		return;
	length = list_length(list_of(&key));
	skipped = search.rank < 0 ? ~search.rank : search.rank - 1;
	wanted = search.count < 0 ? 1 : (size_t)search.count ?: length;
	for (size_t i = 0;
	     i < length && found < wanted && (!search.limit || i < (size_t)search.limit); i++) {
		if (!equals_at(list_of(&key), search.rank < 0, i, call->arguments[2]))
			continue;
		if (skipped) {
			skipped--;
			continue;
		}
		reply_integer(search.rank < 0 ? length - 1 - i : i);
		found++;
	}
	if (search.count >= 0)
		reply_array_at(mark, found);
	else if (!found)
		reply_null();
}

const struct command list_commands[] = {
	{ "lpush", push, -3, ADDS, LEFT },
	{ "rpush", push, -3, ADDS, RIGHT },
	{ "lpushx", push, -3, ADDS, LEFT | IF_PRESENT },
	{ "rpushx", push, -3, ADDS, RIGHT | IF_PRESENT },
	{ "lpop", pop, -2, WRITES, LEFT },
	{ "rpop", pop, -2, WRITES, RIGHT },
	{ "blpop", pop_or_block, -3, WRITES, LEFT },
	{ "brpop", pop_or_block, -3, WRITES, RIGHT },
	{ "lmove", move, 5, ADDS | TWO_KEYS, NAMES_ENDS },
	{ "blmove", move, 6, ADDS | TWO_KEYS, NAMES_ENDS | BLOCKS },
	{ "rpoplpush", move, 3, ADDS | TWO_KEYS, 0 },
	{ "brpoplpush", move, 4, ADDS | TWO_KEYS, BLOCKS },
	{ "llen", command_count_members, 2, 0, TYPE_LIST },
	{ "lindex", get, 3, 0, 0 },
	{ "lset", set, 4, ADDS, 0 },
	{ "lrange", range, 4, 0, 0 },
	{ "ltrim", trim, 4, WRITES, 0 },
	{ "linsert", insert, 5, ADDS, 0 },
	{ "lrem", remove_value, 4, WRITES, 0 },
	{ "lpos", position, -3, 0, 0 },
	{},
};
