// SPDX-License-Identifier: BSD-2-Clause
/* A radix tree of frames, as high as its largest index needs. At height 0 the root is entry 0. */
#include "memory/page_tree.h"

#define LEVEL_BITS 9
#define ENTRIES	   (1U << LEVEL_BITS)

static uint64_t reach(unsigned int height)
{
	return 1ULL << height * LEVEL_BITS;
}

static gpa_t *entry_in(gpa_t table, unsigned int height, uint64_t index)
{
	return (gpa_t *)frames_pointer(table) + (index >> (height - 1) * LEVEL_BITS) % ENTRIES;
}

gpa_t page_tree_get(const struct page_tree *tree, uint64_t index)
{
	gpa_t entry = index < reach(tree->height) ? tree->root : 0;

	for (unsigned int height = tree->height; entry && height; height--)
		entry = *entry_in(entry, height, index);
	return entry;
}

static bool heighten(struct page_tree *tree)
{
	if (tree->root) {
		gpa_t table = frames_take(1);

		if (!table)
			return false;
		*(gpa_t *)frames_pointer(table) = tree->root;
		tree->root = table;
	}
	tree->height++;
	return true;
}

gpa_t *page_tree_place(struct page_tree *tree, uint64_t index)
{
	gpa_t *entry = &tree->root;

	while (index >= reach(tree->height))
		if (!heighten(tree))
			return NULL;
	for (unsigned int height = tree->height; height; height--) {
		*entry = *entry ?: frames_take(1);
		if (!*entry)
			return NULL;
		entry = entry_in(*entry, height, index);
	}
	return entry;
}

/* `range` counts from the first index under `entry`. */
static void release(gpa_t *entry, unsigned int height, struct span range, size_t frames)
{
	uint64_t step = height ? reach(height - 1) : 0;

	if (!*entry)
		return;
	for (uint64_t at = align_down(range.start, step); height && at < range.end; at += step)
		release(entry_in(*entry, height, at), height - 1,
			(struct span){ MAX(range.start, at) - at, MIN(range.end - at, step) },
			frames);
	if (!range.start && range.end == reach(height)) {
		frames_give(*entry, height ? 1 : frames);
		*entry = 0;
	}
}

void page_tree_release(struct page_tree *tree, uint64_t first, uint64_t end, size_t frames)
{
	end = MIN(end, reach(tree->height));
	if (first < end)
		release(&tree->root, tree->height, (struct span){ first, end }, frames);
}
