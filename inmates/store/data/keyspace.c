// SPDX-License-Identifier: GPL-2.0-only
/* Keys: a string lies in its key's item, and any other value is a pointer there. */
#include "base/clock.h"
#include "data/hash.h"
#include "data/keyspace.h"

struct keyspace keyspace;

void key_find(struct key *key, unsigned int database, struct bytes name)
{
	key->name = name;
	key->hash = hash_of(name);
	key->database = database;
	key->item = table_find(&database_of(key)->keys, name, key->hash);
}

bool key_has_expired(const struct key *key)
{
	return key->item && key->item->timer && key_expiry(key) < clock_ms();
}

static void add(struct key *key, enum type type, size_t value_length)
{
	key->item = item_create(key->name, key->hash, value_length);
	key->item->type = type;
	table_add(&database_of(key)->keys, key->item);
}

char *key_resize_string(struct key *key, size_t length)
{
	if (key_collection(key))
		key_remove(key);
	if (key->item) {
		key->item = table_resize_value(&database_of(key)->keys, key->item, length);
		timers_follow(&database_of(key)->timers, key->item);
	} else {
		add(key, TYPE_STRING, length);
	}
	return item_value_data(key->item);
}

void key_attach(struct key *key, struct collection *collection)
{
	add(key, collection->type, sizeof(void *));
	memcpy(item_value_data(key->item), &collection, sizeof(void *));
}

struct collection *key_detach(struct key *key)
{
	struct collection *collection = key_collection(key);

	if (!key->item)
		return NULL;
	timers_set(&database_of(key)->timers, key->item, NEVER);
	table_remove(&database_of(key)->keys, key->item);
	item_free(key->item);
	key->item = NULL;
	return collection;
}

void key_remove(struct key *key)
{
	struct collection *collection = key_detach(key);

	if (collection)
		collection_discard(collection);
}

void database_clear(unsigned int database)
{
	struct database *cleared = &keyspace.databases[database];
	struct collection *keys = collection_create(TYPE_KEYS);

	keys->members = cleared->keys;
	cleared->keys = (struct table){};
	timers_free(&cleared->timers);
	collection_discard(keys);
}

size_t bank_count_keys(unsigned int bank)
{
	size_t count = 0;

	for (unsigned int number = 0; number < DATABASES; number++)
		count += keyspace.databases[database_in_bank(bank, number)].keys.count;
	return count;
}
