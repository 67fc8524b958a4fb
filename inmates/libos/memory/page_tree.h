/* SPDX-License-Identifier: BSD-2-Clause */
/* A sparse array of physical addresses, by page number. All zeroes is an empty one. */
#ifndef LIBOS_PAGE_TREE_H
#define LIBOS_PAGE_TREE_H

#include "memory/frames.h"

struct page_tree {
	gpa_t root;
	unsigned int height;
};

gpa_t page_tree_get(const struct page_tree *tree, uint64_t index);
/* Where the entry is kept, or NULL if there is no memory for it. */
gpa_t *page_tree_place(struct page_tree *tree, uint64_t index);
/* Frees the pages from `first` up to `end`, of `frames` frames each, and the tables inside that. */
void page_tree_release(struct page_tree *tree, uint64_t first, uint64_t end, size_t frames);

#endif
