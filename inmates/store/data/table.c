// SPDX-License-Identifier: GPL-2.0-only
/* Chained buckets, resized a few at a time by the changes that make it necessary. */
#include "base/memory.h"
#include "data/hash.h"
#include "data/table.h"

#define HASH_BITS     32
#define MIN_BITS      1
#define MAX_BITS      31
#define SPARSE_BITS   3 /* shrink below an eighth full */
#define MOVES_AT_ONCE 8

void item_init(struct item *item, struct bytes name, uint32_t hash, size_t value_length)
{
	*item = (struct item){ .hash = hash,
			       .name_length = name.length,
			       .value_length = value_length };
	memcpy(item->bytes, name.data, name.length);
}

struct item *item_create(struct bytes name, uint32_t hash, size_t value_length)
{
	struct item *item = data_allocate(sizeof(*item) + name.length + value_length);

	item_init(item, name, hash, value_length);
	return item;
}

void item_free(struct item *item)
{
	data_free(item, item_size(item));
}

static size_t buckets_size(unsigned int bits)
{
	return sizeof(struct item *) << bits;
}

static size_t index_of(uint64_t hash, unsigned int bits)
{
	return hash >> (HASH_BITS - bits);
}

static bool is_unmoved(const struct table *table, uint32_t hash)
{
	return unlikely(table->old_buckets) && hash >= table->moved;
}

static struct item **bucket_of(const struct table *table, uint32_t hash)
{
	if (is_unmoved(table, hash))
		return &table->old_buckets[index_of(hash, table->old_bits)];
	return &table->buckets[index_of(hash, table->bits)];
}

static struct item **link_to(const struct table *table, const struct item *item)
{
	struct item **link = bucket_of(table, item->hash);

	while (*link != item)
		link = &(*link)->next;
	return link;
}

static void push(struct item **bucket, struct item *item)
{
	item->next = *bucket;
	*bucket = item;
}

/* New buckets are cleared only as their turn comes, so starting a resize touches no memory. */
static OUT_OF_LINE void move_buckets(struct table *table)
{
	uint64_t width = TABLE_END >> MIN(table->bits, table->old_bits);
	uint64_t from = table->moved, to = MIN(from + MOVES_AT_ONCE * width, TABLE_END);

	for (size_t i = index_of(from, table->bits); i < index_of(to, table->bits); i++)
		table->buckets[i] = NULL;
	for (size_t i = index_of(from, table->old_bits); i < index_of(to, table->old_bits); i++) {
		for (struct item *item = table->old_buckets[i], *next; item; item = next) {
			next = item->next;
			push(&table->buckets[index_of(item->hash, table->bits)], item);
		}
	}
	table->moved = to;
	if (to == TABLE_END) {
		data_free(table->old_buckets, buckets_size(table->old_bits));
		table->old_buckets = NULL;
	}
}

/* Without the memory for it, the chains just get longer. */
static OUT_OF_LINE void start_resize(struct table *table, unsigned int bits)
{
	struct item **buckets = data_try_allocate(buckets_size(bits));

	if (!buckets)
		return;
	table->old_buckets = table->buckets;
	table->old_bits = table->bits;
	table->buckets = buckets;
	table->bits = bits;
	table->moved = 0;
	move_buckets(table);
}

static void rebalance(struct table *table)
{
	size_t size = (size_t)1 << table->bits;

	if (table->old_buckets)
		move_buckets(table);
	else if (table->count > size && table->bits < MAX_BITS)
		start_resize(table, table->bits + 1);
	else if (table->count < size >> SPARSE_BITS)
		start_resize(table, table->bits - 2);
}

struct item *table_find(const struct table *table, struct bytes name, uint32_t hash)
{
	if (!table->count)
		return NULL;
	for (struct item *item = *bucket_of(table, hash); item; item = item->next)
		if (item->hash == hash && bytes_equal(item_name(item), name))
			return item;
	return NULL;
}

void table_add(struct table *table, struct item *item)
{
	if (!table->buckets) {
		table->bits = MIN_BITS;
		table->buckets = data_allocate(buckets_size(MIN_BITS));
		memset(table->buckets, 0, buckets_size(MIN_BITS));
	}
	push(bucket_of(table, item->hash), item);
	table->count++;
	rebalance(table);
}

void table_remove(struct table *table, struct item *item)
{
	*link_to(table, item) = item->next;
	if (--table->count)
		rebalance(table);
	else
		table_free(table);
}

struct item *table_resize_value(struct table *table, struct item *item, size_t value_length)
{
	size_t old_size = item_size(item);
	struct item **link;

	if (value_length == item->value_length)
		return item;
	link = link_to(table, item);
	item->value_length = value_length;
	*link = data_resize(item, old_size, item_size(item));
	return *link;
}

void table_free(struct table *table)
{
	data_free(table->buckets, buckets_size(table->bits));
	data_free(table->old_buckets, buckets_size(table->old_bits));
	*table = (struct table){};
}

struct item *table_scan(const struct table *table, uint64_t *cursor)
{
	uint32_t hash = *cursor;

	if (!table->buckets) {
		*cursor = TABLE_END;
		return NULL;
	}
	*cursor = (uint64_t)(hash | UINT32_MAX >> (is_unmoved(table, hash) ? table->old_bits
									   : table->bits)) +
		  1;
	return *bucket_of(table, hash);
}

struct item *table_next(const struct table *table, const struct item *item)
{
	struct item *next = NULL;
	uint64_t cursor = 0;

	if (item && item->next)
		return item->next;
	if (item) {
		cursor = item->hash;
		table_scan(table, &cursor);
	}
	while (!next && cursor < TABLE_END)
		next = table_scan(table, &cursor);
	return next;
}

static int compare(const struct item *item, uint32_t hash, struct bytes name)
{
	if (item->hash != hash)
		return item->hash < hash ? -1 : 1;
	return bytes_compare(item_name(item), name);
}

struct item *table_after(const struct table *table, uint32_t hash, struct bytes name)
{
	struct item *least = NULL;

	for (uint64_t cursor = hash; !least && cursor < TABLE_END;)
		for (struct item *item = table_scan(table, &cursor); item; item = item->next)
			if (compare(item, hash, name) > 0 &&
			    (!least || compare(item, least->hash, item_name(least)) < 0))
				least = item;
	return least;
}

struct item *table_first(const struct table *table)
{
	return table_find(table, bytes_of(""), 0) ?: table_after(table, 0, bytes_of(""));
}

/* Draws a bucket and a depth until an item is there, which is fair to all but very long chains. */
struct item *table_random(const struct table *table)
{
	const size_t usual_depth = 4;

	for (;;) {
		struct item *item = *bucket_of(table, random_below(TABLE_END));
		size_t length = 0, depth;

		for (const struct item *link = item; link; link = link->next)
			length++;
		depth = length ? random_below(MAX(length, usual_depth)) : 0;
		if (depth >= length)
			continue;
		for (; depth && item; depth--)
			item = item->next;
		return item;
	}
}
