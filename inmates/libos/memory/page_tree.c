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

void page_give_frame(gpa_t frame)
{
	frames_give(frame, 1);
}

/* A table that is left behind in borrowed memory would keep the cell from shrinking. */
static bool is_needless(gpa_t table)
{
	if (!frames_is_borrowed(table))
		return false;
	for (unsigned int index = 0; index < ENTRIES; index++)
		if (*entry_in(table, 1, index))
			return false;
	return true;
}

/* `range` counts from the first index under `entry`. */
static void release(gpa_t *entry, unsigned int height, struct span range, page_giver *give)
{
	uint64_t step = height ? reach(height - 1) : 0;

	if (!*entry)
		return;
	for (uint64_t at = align_down(range.start, step); height && at < range.end; at += step)
		release(entry_in(*entry, height, at), height - 1,
			(struct span){ MAX(range.start, at) - at, MIN(range.end - at, step) },
			give);
	if ((!range.start && range.end == reach(height)) || (height && is_needless(*entry))) {
		(height ? page_give_frame : give)(*entry);
		*entry = 0;
	}
}

void page_tree_release(struct page_tree *tree, uint64_t first, uint64_t end, page_giver *give)
{
	end = MIN(end, reach(tree->height));
	if (first < end)
		release(&tree->root, tree->height, (struct span){ first, end }, give);
}

static bool copy(gpa_t from, gpa_t *to, unsigned int height, bool (*keep)(gpa_t page))
{
	if (!from)
		return true;
	if (!height) {
		*to = keep(from) ? from : 0;
		return *to;
	}
	*to = frames_take(1);
	for (unsigned int index = 0; *to && index < ENTRIES; index++)
		if (!copy(*entry_in(from, 1, index), entry_in(*to, 1, index), height - 1, keep))
			return false;
	return *to;
}

bool page_tree_copy(const struct page_tree *from, struct page_tree *to, bool (*keep)(gpa_t page))
{
	to->height = from->height;
	return copy(from->root, &to->root, from->height, keep);
}
