/* SPDX-License-Identifier: BSD-2-Clause */
/* A sparse array of physical addresses, by page number. All zeroes is an empty one. */
#ifndef LIBOS_PAGE_TREE_H
#define LIBOS_PAGE_TREE_H

#include "memory/frames.h"

struct page_tree {
	gpa_t root;
	unsigned int height;
};

typedef void page_giver(gpa_t page);

gpa_t page_tree_get(const struct page_tree *tree, uint64_t index);
/* Where the entry is kept, or NULL if there is no memory for it. */
gpa_t *page_tree_place(struct page_tree *tree, uint64_t index);
/* Gives up the pages from `first` up to `end`, and frees the tables inside that. */
void page_tree_release(struct page_tree *tree, uint64_t first, uint64_t end, page_giver *give);
page_giver page_give_frame;
/* Fills an empty tree with the same pages. If it or `keep` fails, the copy has a part of them. */
bool page_tree_copy(const struct page_tree *from, struct page_tree *to, bool (*keep)(gpa_t page));

#endif
