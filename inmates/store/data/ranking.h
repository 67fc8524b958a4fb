/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The order of a sorted set: a treap whose nodes know their subtrees' sizes. The members' keyed
 * hashes are its priorities, so no choice of members can make it deep.
 */
#ifndef STORE_DATA_RANKING_H
#define STORE_DATA_RANKING_H

#include "data/table.h"

/* The member's item follows it, in the same block. */
struct ranked {
	struct ranked *child[2];
	double score;
	size_t size;
};

static inline struct item *ranked_item(const struct ranked *node)
{
	return (struct item *)(node + 1);
}

static inline struct ranked *ranked_of(const struct item *item)
{
	return (struct ranked *)item - 1;
}

/* True for the members up to some point in the order, and false from there on. */
typedef bool ranking_test(const struct ranked *node, const void *context);
typedef void ranking_visitor(const struct ranked *node, void *context);

void ranking_add(struct ranked **root, struct ranked *node);
void ranking_remove(struct ranked **root, const struct ranked *node);
size_t ranking_count(const struct ranked *root, ranking_test *is_before, const void *context);
size_t ranking_rank(const struct ranked *root, const struct ranked *node);
struct ranked *ranking_at(struct ranked *root, size_t rank);
/* Visits @count members after the first @skipped, from the highest down if @reverse. */
void ranking_visit(const struct ranked *root, size_t skipped, size_t count, bool reverse,
		   ranking_visitor *visit, void *context);

#endif
