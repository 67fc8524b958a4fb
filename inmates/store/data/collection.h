/* SPDX-License-Identifier: GPL-2.0-only */
/* The values that have parts: lists, hashes, sets and sorted sets. */
#ifndef STORE_DATA_COLLECTION_H
#define STORE_DATA_COLLECTION_H

#include "data/list.h"
#include "data/ranking.h"
#include "data/table.h"

enum type {
	TYPE_STRING,
	TYPE_LIST,
	TYPE_HASH,
	TYPE_SET,
	TYPE_ZSET,
	TYPE_KEYS, /* a whole database, on its way to being freed */
};

struct collection {
	union {
		struct list list;
		struct table members;
	};
	union {
		struct ranked *ranking;
		struct collection *next_garbage;
	};
	enum type type;
	uint32_t freed; /* of garbage: the cursor */
};

static inline struct collection *collection_of(const struct item *key)
{
	struct collection *collection;

	memcpy(&collection, item_value(key).data, sizeof(void *));
	return collection;
}

struct collection *collection_create(enum type type);
struct collection *collection_copy(const struct collection *source);
/* NULL counts as empty in these three. */
size_t collection_length(const struct collection *collection);
struct item *collection_find(const struct collection *collection, struct bytes name);
/* An upper bound on the bytes that it takes, in memory or as records. Takes linear time. */
size_t collection_size(const struct collection *collection);
/* The same for one part of this many bytes. */
size_t part_size(size_t length);

/* For a hash, or a set with an empty @value. Both return whether the member is new. */
bool collection_put(struct collection *collection, struct bytes name, struct bytes value);
bool collection_put_scored(struct collection *collection, struct bytes name, double score);
void collection_remove(struct collection *collection, struct item *member);

/* Frees a small collection now, and leaves a large one to garbage_collect(). */
void collection_discard(struct collection *collection);
/* Frees a bounded amount. Returns whether there was any. */
bool garbage_collect(void);

#endif
