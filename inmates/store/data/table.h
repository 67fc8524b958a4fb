/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hash table that holds keys, fields and members. An item's bucket is the top bits of its hash,
 * so the buckets are in the order of the hashes at every size. A cursor is therefore just a hash,
 * and a resize, which moves a few buckets at a time, cannot make a scan miss or repeat an item.
 */
#ifndef STORE_DATA_TABLE_H
#define STORE_DATA_TABLE_H

#include "base/bytes.h"

#define TABLE_END ((uint64_t)1 << 32) /* the cursor after the last bucket */

/* A name and its value, in one block. */
struct item {
	struct item *next;
	uint32_t hash;
	uint32_t name_length, value_length;
	uint32_t type : 3;   /* of a key */
	uint32_t picked : 1; /* while a random sample is drawn */
	uint32_t timer : 28; /* of a key: its place among the timers, or 0 */
	char bytes[];
};

/* All zeroes is an empty table. */
struct table {
	struct item **buckets;
	struct item **old_buckets; /* during a resize; has the hashes from `moved` on */
	uint32_t count, moved;
	uint8_t bits, old_bits;
};

#define for_each_item(each, table)                                   \
	for (struct item * (each) = table_next(table, NULL); (each); \
	     (each) = table_next(table, each))

static inline struct bytes item_name(const struct item *item)
{
	return bytes_at(item->bytes, item->name_length);
}

static inline char *item_value_data(struct item *item)
{
	return item->bytes + item->name_length;
}

static inline struct bytes item_value(const struct item *item)
{
	return bytes_at(item->bytes + item->name_length, item->value_length);
}

static inline size_t item_size(const struct item *item)
{
	return sizeof(*item) + item->name_length + item->value_length;
}

/* The value is left for the caller to fill. */
void item_init(struct item *item, struct bytes name, uint32_t hash, size_t value_length);
struct item *item_create(struct bytes name, uint32_t hash, size_t value_length);
void item_free(struct item *item);

struct item *table_find(const struct table *table, struct bytes name, uint32_t hash);
void table_add(struct table *table, struct item *item);
void table_remove(struct table *table, struct item *item);
/* Changes the length of the item's value, and returns where the item then is. */
struct item *table_resize_value(struct table *table, struct item *item, size_t value_length);
/* Frees the buckets, not the items. */
void table_free(struct table *table);

/* The bucket of the hash @cursor, which moves to the next. It may hold lower hashes too. */
struct item *table_scan(const struct table *table, uint64_t *cursor);
/* The item after @item, or the first. The table must not change in between. */
struct item *table_next(const struct table *table, const struct item *item);
/* The first item after this hash and name, in an order that never changes. */
struct item *table_after(const struct table *table, uint32_t hash, struct bytes name);
struct item *table_first(const struct table *table);
/* The table is not empty. */
struct item *table_random(const struct table *table);

#endif
