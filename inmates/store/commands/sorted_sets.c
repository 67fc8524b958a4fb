// SPDX-License-Identifier: GPL-2.0-only
/* Commands on single members of a sorted set, and on its two ends. */
#include <math.h>

#include "commands/commands.h"

enum option {
	IF_MISSING = 1 << 0,
	IF_PRESENT = 1 << 1,
	IF_GREATER = 1 << 2,
	IF_LESS = 1 << 3,
	COUNT_CHANGED = 1 << 4,
	INCREMENT = 1 << 5,
};

enum outcome {
	SKIPPED,
	SAME,
	CHANGED,
	ADDED,
	NOT_A_NUMBER,
};

/* Returns the index of the first score. */
static size_t read_options(const struct call *call, unsigned int *options)
{
	static const char *const words[] = { "nx", "xx", "gt", "lt", "ch", "incr" };
	size_t first = 2;

	for (; first < call->count; first++) {
		unsigned int option = 0;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			option |= (unsigned int)is_word(call->arguments[first], words[i]) << i;
		if (!option)
			break;
		*options |= option;
	}
	return first;
}

static bool check_additions(const struct call *call, size_t first, unsigned int options)
{
	double score;

	if (first == call->count || (call->count - first) % 2)
		return refuse_syntax();
	if (options & IF_MISSING && options & IF_PRESENT)
		return reply_error("ERR XX and NX options at the same time are not compatible");
	if (__builtin_popcount(options & (IF_MISSING | IF_GREATER | IF_LESS)) > 1)
		return reply_error(
			"ERR GT, LT, and/or NX options at the same time are not compatible");
	if (options & INCREMENT && call->count - first > 2)
		return reply_error("ERR INCR option supports a single increment-element pair");
	for (size_t i = first; i < call->count; i += 2)
		if (!read_score(call->arguments[i], &score))
			return false;
	return true;
}

static enum outcome add_one(struct key *key, struct bytes name, double *score, unsigned int options)
{
	const struct item *member = collection_find(key_collection(key), name);

	if (options & (member ? IF_MISSING : IF_PRESENT))
		return SKIPPED;
	if (member) {
		double old = ranked_of(member)->score;

		if (options & INCREMENT)
			*score += old;
		if (isnan(*score))
			return NOT_A_NUMBER;
		if ((options & IF_GREATER && *score <= old) || (options & IF_LESS && *score >= old))
			return SKIPPED;
		if (*score == old)
			return SAME;
	}
	return change_scored(key, name, *score) ? ADDED : CHANGED;
}

static void add(const struct call *call)
{
	unsigned int options = call->command->variant;
	size_t first = read_options(call, &options), count = 0;
	enum outcome outcome = SKIPPED;
	double score = 0;
	struct key key;

	if (!check_additions(call, first, options) || !open_typed(call, 1, TYPE_ZSET, &key))
		return;
	for (size_t i = first; i < call->count; i += 2) {
		read_score(call->arguments[i], &score);
		outcome = add_one(&key, call->arguments[i + 1], &score, options);
		count += outcome == ADDED || (outcome == CHANGED && options & COUNT_CHANGED);
	}
	if (!(options & INCREMENT))
		reply_integer(count);
	else if (outcome == NOT_A_NUMBER)
		reply_error("ERR resulting score is not a number (NaN)");
	else if (outcome == SKIPPED)
		reply_null();
	else
		reply_score(score);
}

static void get_scores(const struct call *call)
{
	struct key key;

	if (!open_typed(call, 1, TYPE_ZSET, &key))
		return;
	if (call->command->arity < 0)
		reply_array(call->count - 2);
	for (size_t i = 2; i < call->count; i++) {
		const struct item *member =
			collection_find(key_collection(&key), call->arguments[i]);

		if (member)
			reply_score(ranked_of(member)->score);
		else
			reply_null();
	}
}

/* In this and the next three, the variant says whether to start from the highest score. */
static void get_rank(const struct call *call)
{
	const struct collection *set;
	const struct item *member;
	struct key key;
	size_t rank;

	if (!open_typed(call, 1, TYPE_ZSET, &key))
		return;
	set = key_collection(&key);
	member = collection_find(set, call->arguments[2]);
	if (!set || !member) {
		reply_null();
		return;
	}
	rank = ranking_rank(set->ranking, ranked_of(member));
	reply_integer(call->command->variant ? collection_length(set) - 1 - rank : rank);
}

static struct span span_at_end(const struct call *call, const struct key *key, size_t count)
{
	size_t length = collection_length(key_collection(key));

	count = MIN(count, length);
	return (struct span){ call->command->variant ? length - count : 0, count };
}

static void pop(const struct call *call)
{
	int64_t count = 1;
	struct span span;
	struct key key;

	if (call->count > 3) {
		refuse_syntax();
		return;
	}
	if ((call->count > 2 && !read_count(call->arguments[2], &count)) ||
	    !open_typed(call, 1, TYPE_ZSET, &key))
		return;
	span = span_at_end(call, &key, count);
	if (!need_space_to_remove_ranked(call, &key, span))
		return;
	reply_ranked(key_collection(&key), (struct span){ 0, span.count }, call->command->variant,
		     true);
	if (!reply.overflowed)
		remove_ranked(&key, span);
}

static void pop_with_key(const struct call *call, struct key *key)
{
	const struct collection *set = key_collection(key);
	struct span span = span_at_end(call, key, 1);

	if (!need_space_to_remove_ranked(call, key, span))
		return;
	reply_array(3);
	reply_bulk(key->name);
	reply_member(set, ranked_item(ranking_at(set->ranking, span.first)), true);
	if (!reply.overflowed)
		remove_ranked(key, span);
}

static void pop_or_block(const struct call *call)
{
	pop_first_or_block(call, TYPE_ZSET, pop_with_key);
}

const struct command sorted_set_commands[] = {
	{ "zadd", add, -4, ADDS, 0 },
	{ "zincrby", add, 4, ADDS, INCREMENT },
	{ "zscore", get_scores, 3, 0, 0 },
	{ "zmscore", get_scores, -3, 0, 0 },
	{ "zrank", get_rank, 3, 0, false },
	{ "zrevrank", get_rank, 3, 0, true },
	{ "zpopmin", pop, -2, WRITES, false },
	{ "zpopmax", pop, -2, WRITES, true },
	{ "bzpopmin", pop_or_block, -3, WRITES, false },
	{ "bzpopmax", pop_or_block, -3, WRITES, true },
	{ "zrem", command_remove_members, -3, WRITES, TYPE_ZSET },
	{ "zcard", command_count_members, 2, 0, TYPE_ZSET },
	{ "zrandmember", command_random_members, -2, 0, TYPE_ZSET },
	{},
};
