// SPDX-License-Identifier: GPL-2.0-only
/* The treap's operations (Seidel and Aragon, 1996). */
#include "data/ranking.h"

enum {
	LOWER,
	HIGHER
};

static size_t size_of(const struct ranked *node)
{
	return node ? node->size : 0;
}

static void recount(struct ranked *node)
{
	node->size = size_of(node->child[LOWER]) + 1 + size_of(node->child[HIGHER]);
}

static bool precedes(const struct ranked *node, const void *context)
{
	const struct ranked *other = context;

	if (node->score != other->score)
		return node->score < other->score;
	return bytes_compare(item_name(ranked_item(node)), item_name(ranked_item(other))) < 0;
}

static bool outranks(const struct ranked *node, const struct ranked *other)
{
	return ranked_item(node)->hash > ranked_item(other)->hash;
}

/* Divides @tree into what comes before @pivot and what comes after. */
static void split(struct ranked *tree, const struct ranked *pivot, struct ranked **lower,
		  struct ranked **higher)
{
	if (!tree) {
		*lower = *higher = NULL;
		return;
	}
	if (precedes(tree, pivot)) {
		*lower = tree;
		split(tree->child[HIGHER], pivot, &tree->child[HIGHER], higher);
	} else {
		*higher = tree;
		split(tree->child[LOWER], pivot, lower, &tree->child[LOWER]);
	}
	recount(tree);
}

static struct ranked *join(struct ranked *lower, struct ranked *higher)
{
	struct ranked *top;

	if (!lower || !higher)
		return lower ?: higher;
	top = outranks(lower, higher) ? lower : higher;
	if (top == lower)
		top->child[HIGHER] = join(top->child[HIGHER], higher);
	else
		top->child[LOWER] = join(lower, top->child[LOWER]);
	recount(top);
	return top;
}

void ranking_add(struct ranked **root, struct ranked *node)
{
	while (*root && outranks(*root, node)) {
		(*root)->size++;
		root = &(*root)->child[precedes(*root, node)];
	}
	split(*root, node, &node->child[LOWER], &node->child[HIGHER]);
	recount(node);
	*root = node;
}

void ranking_remove(struct ranked **root, const struct ranked *node)
{
	while (*root != node) {
		(*root)->size--;
		root = &(*root)->child[precedes(*root, node)];
	}
	*root = join(node->child[LOWER], node->child[HIGHER]);
}

size_t ranking_count(const struct ranked *root, ranking_test *is_before, const void *context)
{
	size_t count = 0;

	while (root) {
		bool before = is_before(root, context);

		if (before)
			count += size_of(root->child[LOWER]) + 1;
		root = root->child[before];
	}
	return count;
}

size_t ranking_rank(const struct ranked *root, const struct ranked *node)
{
	return ranking_count(root, precedes, node);
}

struct ranked *ranking_at(struct ranked *root, size_t rank)
{
	for (;;) {
		size_t lower = size_of(root->child[LOWER]);

		if (rank == lower)
			return root;
		root = root->child[rank > lower];
		if (rank > lower)
			rank -= lower + 1;
	}
}

void ranking_visit(const struct ranked *root, size_t skipped, size_t count, bool reverse,
		   ranking_visitor *visit, void *context)
{
	for (; root && count; root = root->child[!reverse]) {
		size_t near = size_of(root->child[reverse]);
		size_t taken = skipped < near ? MIN(near - skipped, count) : 0;

		ranking_visit(root->child[reverse], skipped, taken, reverse, visit, context);
		count -= taken;
		if (count && skipped <= near) {
			visit(root, context);
			count--;
		}
		skipped -= MIN(skipped, near + 1);
	}
}
