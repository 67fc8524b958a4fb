// SPDX-License-Identifier: GPL-2.0-only
/* Each watched key has a version, which its watchers compare with the one that they saw. */
#include "base/memory.h"
#include "data/watch.h"

/* The value of an item of `watched`, and so unaligned. */
struct __attribute__((packed)) versions {
	uint64_t latest;
	size_t watchers;
};

struct watch {
	struct item *item;
	uint64_t seen;
	unsigned int number; /* of the database */
	bool existed;
};

bool watch_fired;
static struct table watched[DATABASES];

static struct versions *versions_of(struct item *item)
{
	return (struct versions *)item_value_data(item);
}

static const struct watch *first_watch(const struct watches *watches)
{
	return (const struct watch *)watches->list.data;
}

static size_t count_watches(const struct watches *watches)
{
	return buffer_length(&watches->list) / sizeof(struct watch);
}

bool watches_add(struct watches *watches, const struct key *key)
{
	struct watch watch = { .number = key->database % DATABASES, .existed = key->item };

	if (memory.data + key->name.length > memory.data_limit + memory.buffer_limit / 4 ||
	    !buffer_reserve(&watches->list, sizeof(watch)))
		return false;
	watch.item = table_find(&watched[watch.number], key->name, key->hash);
	if (!watch.item) {
		watch.item = item_create(key->name, key->hash, sizeof(struct versions));
		*versions_of(watch.item) = (struct versions){};
		table_add(&watched[watch.number], watch.item);
	}
	versions_of(watch.item)->watchers++;
	watch.seen = versions_of(watch.item)->latest;
	return buffer_append(&watches->list, bytes_at(&watch, sizeof(watch)));
}

static bool has_gone(const struct watch *watch)
{
	struct key key;

	key_find(&key, database_in_bank(keyspace.bank, watch->number), item_name(watch->item));
	return !key.item || key_has_expired(&key);
}

bool watches_changed(const struct watches *watches)
{
	for (size_t i = 0; i < count_watches(watches); i++) {
		const struct watch *watch = first_watch(watches) + i;

		if (watch->seen != versions_of(watch->item)->latest ||
		    (watch->existed && has_gone(watch)))
			return true;
	}
	return false;
}

void watches_clear(struct watches *watches)
{
	for (size_t i = 0; i < count_watches(watches); i++) {
		const struct watch *watch = first_watch(watches) + i;

		if (!--versions_of(watch->item)->watchers) {
			table_remove(&watched[watch->number], watch->item);
			item_free(watch->item);
		}
	}
	buffer_free(&watches->list);
}

static void touch(struct item *item)
{
	versions_of(item)->latest++;
	watch_fired = true;
}

void watch_touch(const struct key *key)
{
	struct item *item = table_find(&watched[key->database % DATABASES], key->name, key->hash);

	if (item && key->database / DATABASES == keyspace.bank)
		touch(item);
}

void watch_touch_all(void)
{
	for (unsigned int number = 0; number < DATABASES; number++)
		for_each_item(item, &watched[number])
			touch(item);
}
