/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A list whose elements keep their indexes: a push takes the index before the first or after the
 * last. So a record in the log can name an element, whatever has happened at the ends.
 */
#ifndef STORE_DATA_LIST_H
#define STORE_DATA_LIST_H

#include "base/bytes.h"

#define LIST_MAX_INDEX ((int64_t)1 << 61) /* in either direction */

struct element;

/* All zeroes is an empty list. */
struct list {
	struct element **slots; /* a ring */
	size_t capacity;
	int64_t first, end;
};

static inline size_t list_length(const struct list *list)
{
	return list->end - list->first;
}

/* While records are replayed, an index may still lack its element. It reads as empty. */
bool list_has(const struct list *list, int64_t index);
struct bytes list_at(const struct list *list, int64_t index);
/* Extends the list to @index. @value may be one of its elements. */
void list_set(struct list *list, int64_t index, struct bytes value);
/* Drops what lies outside these indexes. */
void list_keep(struct list *list, int64_t first, int64_t end);
/* The size of the block that growing to @length allocates, or 0. */
size_t list_growth(const struct list *list, size_t length);

#endif
