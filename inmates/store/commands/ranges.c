// SPDX-License-Identifier: GPL-2.0-only
/* Commands on ranges of a sorted set. A range by score or by name is first turned into ranks. */
#include "base/number.h"
#include "commands/commands.h"

enum variant {
	BY_RANK = 0,
	BY_SCORE = 1 << 0,
	BY_NAME = 1 << 1,
	REVERSE = 1 << 2,
	CHOOSES = 1 << 3, /* the above, by its options */
	STORES = 1 << 4,
};

struct bound {
	int64_t rank;
	double score;
	struct bytes name;
	int infinite;	/* the sign, for names */
	bool past_ties; /* the bound lies after the members that equal it */
};

struct range {
	unsigned int variant;
	struct bound low, high;
	int64_t offset, limit;
	bool with_scores;
};

struct replying {
	const struct collection *set;
	bool with_scores;
};

static void visit(const struct collection *set, struct span span, bool reverse,
		  ranking_visitor *visitor, void *context)
{
	if (span.count)
		ranking_visit(set->ranking, span.first, span.count, reverse, visitor, context);
}

static void reply_one(const struct ranked *node, void *context)
{
	const struct replying *replying = context;

	reply_member(replying->set, ranked_item(node), replying->with_scores);
}

void reply_ranked(const struct collection *set, struct span span, bool reverse, bool with_scores)
{
	reply_array(span.count << with_scores);
	visit(set, span, reverse, reply_one, &(struct replying){ set, with_scores });
}

static void add_size(const struct ranked *node, void *size)
{
	*(size_t *)size += part_size(ranked_item(node)->name_length);
}

bool need_space_to_remove_ranked(const struct call *call, const struct key *key, struct span span)
{
	size_t size = 0;

	if (span.count < collection_length(key_collection(key)))
		visit(key_collection(key), span, false, add_size, &size);
	return need_space(call, size);
}

void remove_ranked(struct key *key, struct span span)
{
	struct collection *set = key_collection(key);

	if (span.count == collection_length(set))
		change_delete(key);
	else
		for (size_t i = 0; i < span.count; i++)
			change_remove(key, ranked_item(ranking_at(set->ranking, span.first)));
}

static bool read_bound(struct bytes text, unsigned int variant, bool is_high, struct bound *bound)
{
	char first = text.length ? text.data[0] : '\0';

	bound->past_ties = (first == '(') != is_high;
	if (variant & BY_SCORE)
		return parse_score_loosely(bytes_after(text, first == '('), &bound->score) ||
		       reply_error("ERR min or max is not a float");
	if (!(variant & BY_NAME))
		return read_integer(text, &bound->rank);
	if (text.length == 1 && (first == '-' || first == '+'))
		bound->infinite = first == '-' ? -1 : 1;
	else if (first != '(' && first != '[')
		return reply_error("ERR min or max not valid string range item");
	bound->name = bytes_after(text, 1);
	return true;
}

static bool open_range(const struct call *call, size_t argument, struct range *range,
		       struct key *key)
{
	bool swapped = range->variant & REVERSE && range->variant & (BY_SCORE | BY_NAME);

	return read_bound(call->arguments[argument + 1 + swapped], range->variant, false,
			  &range->low) &&
	       read_bound(call->arguments[argument + 2 - swapped], range->variant, true,
			  &range->high) &&
	       open_typed(call, argument, TYPE_ZSET, key);
}

static bool is_before_score(const struct ranked *node, const void *context)
{
	const struct bound *bound = context;

	return node->score < bound->score || (node->score == bound->score && bound->past_ties);
}

static bool is_before_name(const struct ranked *node, const void *context)
{
	const struct bound *bound = context;
	int order = -bound->infinite ?: bytes_compare(item_name(ranked_item(node)), bound->name);

	return order < 0 || (!order && bound->past_ties);
}

/* It counts from the highest score if the range is reversed. */
static struct span span_of(const struct collection *set, const struct range *range)
{
	ranking_test *is_before = range->variant & BY_SCORE ? is_before_score : is_before_name;
	size_t low, high;

	if (!set || !(range->variant & (BY_SCORE | BY_NAME)))
		return span_between(range->low.rank, range->high.rank, collection_length(set));
	low = ranking_count(set->ranking, is_before, &range->low);
	high = ranking_count(set->ranking, is_before, &range->high);
	if (high <= low || (uint64_t)range->offset >= high - low)
		return (struct span){};
	return (struct span){ (range->variant & REVERSE ? collection_length(set) - high : low) +
				      range->offset,
			      MIN(high - low - range->offset, (uint64_t)range->limit) };
}

static bool read_options(const struct call *call, size_t first, struct range *range)
{
	for (size_t i = first; i < call->count; i++) {
		struct bytes word = call->arguments[i];
		bool chooses = range->variant & CHOOSES,
		     by_rank = !(range->variant & (BY_SCORE | BY_NAME));

		if (is_word(word, "limit") && i + 2 < call->count) {
			if (!read_integer(call->arguments[i + 1], &range->offset) ||
			    !read_integer(call->arguments[i + 2], &range->limit))
				return false;
			i += 2;
		} else if (is_word(word, "withscores") && !(range->variant & STORES)) {
			range->with_scores = true;
		} else if (chooses && is_word(word, "rev") && !(range->variant & REVERSE)) {
			range->variant |= REVERSE;
		} else if (chooses && by_rank && is_word(word, "byscore")) {
			range->variant |= BY_SCORE;
		} else if (chooses && by_rank && is_word(word, "bylex")) {
			range->variant |= BY_NAME;
		} else {
			return refuse_syntax();
		}
	}
	return true;
}

static bool check_options(const struct range *range)
{
	if (range->limit != -1 && !(range->variant & (BY_SCORE | BY_NAME)))
		return reply_error(
			"ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
	if (range->with_scores && range->variant & BY_NAME)
		return reply_error(
			"ERR syntax error, WITHSCORES not supported in combination with BYLEX");
	return true;
}

static void copy_one(const struct ranked *node, void *copy)
{
	collection_put_scored(copy, item_name(ranked_item(node)), node->score);
}

static void store_span(const struct call *call, const struct collection *set, struct span span,
		       bool reverse)
{
	struct collection *copy;
	size_t size = 0;
	struct key to;

	visit(set, span, reverse, add_size, &size);
	if (!need_space(call, size))
		return;
	copy = collection_create(TYPE_ZSET);
	visit(set, span, reverse, copy_one, copy);
	open_any(call, 1, &to);
	change_install(&to, copy, NEVER);
	reply_integer(span.count);
}

static struct range range_of(const struct call *call)
{
	return (struct range){ .variant = call->command->variant, .limit = -1 };
}

static void get_range(const struct call *call)
{
	struct range range = range_of(call);
	size_t source = range.variant & STORES ? 2 : 1;
	const struct collection *set;
	struct key key;

	if (!read_options(call, source + 3, &range) || !check_options(&range) ||
	    !open_range(call, source, &range, &key))
		return;
	set = key_collection(&key);
	if (range.variant & STORES)
		store_span(call, set, span_of(set, &range), range.variant & REVERSE);
	else
		reply_ranked(set, span_of(set, &range), range.variant & REVERSE, range.with_scores);
}

static void count_range(const struct call *call)
{
	struct range range = range_of(call);
	struct key key;

	if (open_range(call, 1, &range, &key))
		reply_integer(span_of(key_collection(&key), &range).count);
}

static void remove_range(const struct call *call)
{
	struct range range = range_of(call);
	struct span span;
	struct key key;

	if (!open_range(call, 1, &range, &key))
		return;
	span = span_of(key_collection(&key), &range);
	if (!need_space_to_remove_ranked(call, &key, span))
		return;
	remove_ranked(&key, span);
	reply_integer(span.count);
}

const struct command range_commands[] = {
	{ "zrange", get_range, -4, 0, CHOOSES },
	{ "zrangestore", get_range, -5, ADDS, CHOOSES | STORES },
	{ "zrevrange", get_range, -4, 0, BY_RANK | REVERSE },
	{ "zrangebyscore", get_range, -4, 0, BY_SCORE },
	{ "zrevrangebyscore", get_range, -4, 0, BY_SCORE | REVERSE },
	{ "zrangebylex", get_range, -4, 0, BY_NAME },
	{ "zrevrangebylex", get_range, -4, 0, BY_NAME | REVERSE },
	{ "zcount", count_range, 4, 0, BY_SCORE },
	{ "zlexcount", count_range, 4, 0, BY_NAME },
	{ "zremrangebyrank", remove_range, 4, WRITES, BY_RANK },
	{ "zremrangebyscore", remove_range, 4, WRITES, BY_SCORE },
	{ "zremrangebylex", remove_range, 4, WRITES, BY_NAME },
	{},
};
