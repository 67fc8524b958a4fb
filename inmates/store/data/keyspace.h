/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The databases in memory. There are two banks of them: clients see one, and a restore fills the
 * other and then switches. Nothing here writes to the log; commands go through log/change.h.
 */
#ifndef STORE_DATA_KEYSPACE_H
#define STORE_DATA_KEYSPACE_H

#include "data/collection.h"
#include "data/timers.h"

#define DATABASES      16 /* in a bank */
#define BANKS	       2
#define ALL_DATABASES  (BANKS * DATABASES)
#define MAX_KEY_LENGTH (64 * KIB)
#define MAX_KEYS       ((1 << 28) - 1) /* in a database; each may need a timer */

struct database {
	struct table keys;
	struct timers timers;
};

struct keyspace {
	struct database databases[ALL_DATABASES];
	unsigned int bank;
};

extern struct keyspace keyspace;

/* A name that has been looked up. A change through one handle spoils others for the same key. */
struct key {
	struct item *item; /* NULL if there is no such key */
	struct bytes name;
	uint32_t hash;
	unsigned int database; /* among ALL_DATABASES */
};

static inline unsigned int database_in_bank(unsigned int bank, unsigned int number)
{
	return bank * DATABASES + number;
}

static inline struct database *database_of(const struct key *key)
{
	return &keyspace.databases[key->database];
}

static inline struct key key_of_item(unsigned int database, struct item *item)
{
	return (struct key){ item, item_name(item), item->hash, database };
}

/* The key exists. */
static inline int64_t key_expiry(const struct key *key)
{
	return timers_due(&database_of(key)->timers, key->item);
}

/* NULL for a missing key or a string. */
static inline struct collection *key_collection(const struct key *key)
{
	return key->item && key->item->type != TYPE_STRING ? collection_of(key->item) : NULL;
}

/* Empty for a missing key. */
static inline struct bytes key_string(const struct key *key)
{
	return key->item ? item_value(key->item) : bytes_of("");
}

/* Finds expired keys too. */
void key_find(struct key *key, unsigned int database, struct bytes name);
bool key_has_expired(const struct key *key);
/* Makes it a string of this length. What string it was, and its expiry, are kept. */
char *key_resize_string(struct key *key, size_t length);
/* Gives a missing key this value. */
void key_attach(struct key *key, struct collection *collection);
/* Removes the key, and hands its collection, if any, to the caller. */
struct collection *key_detach(struct key *key);
void key_remove(struct key *key);
void database_clear(unsigned int database);
size_t bank_count_keys(unsigned int bank);

#endif
