// SPDX-License-Identifier: GPL-2.0-only
/* Unions, intersections and differences, of sets and of sorted sets. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "commands/commands.h"
#include "log/space.h"

enum variant {
	UNION = 0,
	INTERSECTION = 1 << 0,
	DIFFERENCE = 1 << 1,
	SCORED = 1 << 2,
	STORES = 1 << 3,
	COUNTS = 1 << 4,
};

enum aggregate {
	SUM,
	LEAST,
	GREATEST,
	AGGREGATES
};

struct source {
	const struct collection *set; /* NULL for a missing key */
	double weight;
};

struct combination {
	unsigned int variant;
	struct source *sources;
	size_t first, count; /* the keys among the arguments */
	enum aggregate aggregate;
	bool with_scores;
	int64_t limit;
	struct collection *result;
	size_t memory_limit;
};

static bool find_keys(const struct call *call, struct combination *combination)
{
	bool scored = combination->variant & SCORED;
	int64_t count = 0;

	combination->first = combination->variant & STORES ? 2 : 1;
	combination->count = call->count - combination->first;
	if (!(combination->variant & (SCORED | COUNTS)))
		return true;
	if (scored && !read_integer(call->arguments[combination->first], &count))
		return false;
	if (!parse_integer(call->arguments[combination->first++], &count) || count < 1)
		return scored ? reply_errorf("ERR at least 1 input key is needed for '%s' command",
					     call->command->name)
			      : reply_error("ERR numkeys should be greater than 0");
	if ((size_t)count >= combination->count)
		return scored ? refuse_syntax()
			      : reply_error(
					"ERR Number of keys can't be greater than number of args");
	combination->count = count;
	return true;
}

static bool open_sources(const struct call *call, struct combination *combination)
{
	for (size_t i = 0; i < combination->count; i++) {
		struct key key;

		open_any(call, combination->first + i, &key);
		if (key.item && key.item->type != TYPE_SET &&
		    !(key.item->type == TYPE_ZSET && combination->variant & SCORED))
			return refuse_type();
		combination->sources[i].set = key_collection(&key);
	}
	return true;
}

static bool read_weights(const struct bytes *weights, struct combination *combination)
{
	for (size_t i = 0; i < combination->count; i++)
		if (!parse_score(weights[i], &combination->sources[i].weight))
			return reply_error("ERR weight value is not a float");
	return true;
}

static bool read_aggregate(struct bytes word, struct combination *combination)
{
	static const char *const words[] = { [SUM] = "sum", [LEAST] = "min", [GREATEST] = "max" };

	for (combination->aggregate = 0; combination->aggregate < AGGREGATES;
	     combination->aggregate++)
		if (is_word(word, words[combination->aggregate]))
			return true;
	return refuse_syntax();
}

/* Returns how many of the @left arguments it took, or 0 after an error. */
static size_t read_option(const struct bytes *option, size_t left, struct combination *combination)
{
	unsigned int variant = combination->variant;
	bool weighs = variant & SCORED && !(variant & (DIFFERENCE | COUNTS));

	if (weighs && is_word(*option, "weights") && left > combination->count)
		return read_weights(option + 1, combination) * (1 + combination->count);
	if (weighs && is_word(*option, "aggregate") && left > 1)
		return read_aggregate(option[1], combination) * 2;
	if (variant & COUNTS && is_word(*option, "limit") && left > 1)
		return ((parse_integer(option[1], &combination->limit) &&
			 combination->limit >= 0) ||
			reply_error("ERR LIMIT can't be negative")) *
		       2;
	combination->with_scores = !(variant & (STORES | COUNTS)) && is_word(*option, "withscores");
	return combination->with_scores || refuse_syntax();
}

static bool read_options(const struct call *call, struct combination *combination)
{
	for (size_t i = combination->first + combination->count, taken; i < call->count;
	     i += taken) {
		taken = read_option(call->arguments + i, call->count - i, combination);
		if (!taken)
			return false;
	}
	return true;
}

static double or_zero(double score)
{
	return isnan(score) ? 0 : score;
}

static double weighted(const struct source *source, const struct item *member)
{
	return source->weight * (source->set->type == TYPE_ZSET ? ranked_of(member)->score : 1);
}

static double aggregate(const struct combination *combination, double total, double score)
{
	if (combination->aggregate == SUM)
		return or_zero(total + score);
	return (combination->aggregate == LEAST ? score < total : score > total) ? score : total;
}

static const struct item *find_in(const struct collection *set, const struct item *member)
{
	return set ? table_find(&set->members, item_name(member), member->hash) : NULL;
}

/* Whether a member of @source goes into the result, and with what score. */
static bool belongs(const struct combination *combination, const struct source *source,
		    const struct item *member, double *score)
{
	const struct item *other;

	*score = or_zero(weighted(source, member));
	if (!(combination->variant & (INTERSECTION | DIFFERENCE))) {
		other = combination->variant & SCORED ? find_in(combination->result, member) : NULL;
		if (other)
			*score = aggregate(combination, ranked_of(other)->score, *score);
		return true;
	}
	while (++source < combination->sources + combination->count) {
		other = find_in(source->set, member);
		if (!other == !(combination->variant & DIFFERENCE))
			return false;
		if (other)
			*score = aggregate(combination, *score, weighted(source, other));
	}
	return true;
}

static bool take_from(struct combination *combination, const struct source *source)
{
	double score;

	for_each_item(member, &source->set->members) {
		if (!belongs(combination, source, member, &score))
			continue;
		if (memory.data + member->name_length > combination->memory_limit)
			return reply_error(out_of_memory);
		if (combination->variant & SCORED)
			collection_put_scored(combination->result, item_name(member), score);
		else
			collection_put(combination->result, item_name(member), bytes_of(""));
	}
	return true;
}

static int compare_lengths(const void *a, const void *b)
{
	size_t first = collection_length(((const struct source *)a)->set);
	size_t second = collection_length(((const struct source *)b)->set);

	return (first > second) - (first < second);
}

/* The result borrows from the buffers' memory, so that this works in a full store too. */
static bool compute(struct combination *combination)
{
	size_t walked = combination->variant & (INTERSECTION | DIFFERENCE) ? 1 : combination->count;

	combination->memory_limit =
		MAX(memory.data, memory.data_limit) + memory.buffer_limit - memory.buffers;
	if (!(combination->variant & DIFFERENCE))
		qsort(combination->sources, combination->count, sizeof(struct source),
		      compare_lengths);
	for (size_t i = 0; i < walked; i++)
		if (combination->sources[i].set &&
		    !take_from(combination, &combination->sources[i]))
			return false;
	return true;
}

static void deliver(const struct call *call, struct combination *combination)
{
	size_t length = collection_length(combination->result);
	struct key to;

	if (combination->variant & COUNTS) {
		reply_integer(MIN(length, (size_t)combination->limit ?: length));
	} else if (!(combination->variant & STORES)) {
		reply_members(combination->result, combination->with_scores);
	} else if (need_space(call, collection_size(combination->result))) {
		open_any(call, 1, &to);
		change_install(&to, combination->result, NEVER);
		combination->result = NULL;
		reply_integer(length);
	}
}

static bool prepare(const struct call *call, struct combination *combination)
{
	for (size_t i = 0; i < combination->count; i++)
		combination->sources[i].weight = 1;
	if (combination->variant & SCORED)
		return open_sources(call, combination) && read_options(call, combination);
	return read_options(call, combination) && open_sources(call, combination);
}

static void combine(const struct call *call)
{
	struct combination combination = { .variant = call->command->variant };
	struct buffer sources = {};

	if (!find_keys(call, &combination))
		return;
	combination.sources = borrow(&sources, combination.count * sizeof(struct source));
	if (!combination.sources)
		return;
	combination.result = collection_create(combination.variant & SCORED ? TYPE_ZSET : TYPE_SET);
	if (prepare(call, &combination) && compute(&combination))
		deliver(call, &combination);
	if (combination.result)
		collection_discard(combination.result);
	buffer_free(&sources);
}

const struct command combining_commands[] = {
	{ "sunion", combine, -2, 0, UNION },
	{ "sinter", combine, -2, 0, INTERSECTION },
	{ "sdiff", combine, -2, 0, DIFFERENCE },
	{ "sunionstore", combine, -3, ADDS, UNION | STORES },
	{ "sinterstore", combine, -3, ADDS, INTERSECTION | STORES },
	{ "sdiffstore", combine, -3, ADDS, DIFFERENCE | STORES },
	{ "sintercard", combine, -3, 0, INTERSECTION | COUNTS },
	{ "zunion", combine, -3, 0, SCORED | UNION },
	{ "zinter", combine, -3, 0, SCORED | INTERSECTION },
	{ "zdiff", combine, -3, 0, SCORED | DIFFERENCE },
	{ "zunionstore", combine, -4, ADDS, SCORED | UNION | STORES },
	{ "zinterstore", combine, -4, ADDS, SCORED | INTERSECTION | STORES },
	{ "zdiffstore", combine, -4, ADDS, SCORED | DIFFERENCE | STORES },
	{ "zintercard", combine, -3, 0, SCORED | INTERSECTION | COUNTS },
	{},
};
