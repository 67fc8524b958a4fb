// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each watched key has a version, which its watchers compare with the one that they saw. Those that
 * wait for it also stand in its line, so a write costs the same however many wait, and for what.
 */
#include "base/memory.h"
#include "data/watch.h"

/* The value of an item of `watched`, and so unaligned. */
struct __attribute__((packed)) versions {
	uint64_t latest;
	size_t watchers;    /* with one for its place among the fired */
	struct watch *line; /* the first, in a ring */
	struct item *next_fired;
	uint8_t number; /* of the database */
	bool fired;
};

struct watch {
	struct item *item;
	uint64_t seen;
	bool existed;
	void *owner; /* if it stands in line */
	struct watch *ahead, *behind;
};

struct item *watch_fired;
static struct item *last_fired;
static struct table watched[DATABASES];

static struct versions *versions_of(struct item *item)
{
	return (struct versions *)item_value_data(item);
}

static struct watch *first_watch(const struct watches *watches)
{
	return (struct watch *)watches->list.data;
}

static size_t count_watches(const struct watches *watches)
{
	return buffer_length(&watches->list) / sizeof(struct watch);
}

bool watches_add(struct watches *watches, const struct key *key)
{
	struct watch watch = { .existed = key->item };
	unsigned int number = key->database % DATABASES;

	if (memory.data + key->name.length > memory.data_limit + memory.buffer_limit / 4 ||
	    !buffer_reserve(&watches->list, sizeof(watch)))
		return false;
	watch.item = table_find(&watched[number], key->name, key->hash);
	if (!watch.item) {
		watch.item = item_create(key->name, key->hash, sizeof(struct versions));
		*versions_of(watch.item) = (struct versions){ .number = number };
		table_add(&watched[number], watch.item);
	}
	versions_of(watch.item)->watchers++;
	watch.seen = versions_of(watch.item)->latest;
	return buffer_append(&watches->list, bytes_at(&watch, sizeof(watch)));
}

static bool is_missing(struct item *item)
{
	struct key key;

	key_find(&key, database_in_bank(keyspace.bank, versions_of(item)->number), item_name(item));
	return !key.item || key_has_expired(&key);
}

bool watches_changed(const struct watches *watches)
{
	for (size_t i = 0; i < count_watches(watches); i++) {
		const struct watch *watch = first_watch(watches) + i;

		if (watch->seen != versions_of(watch->item)->latest ||
		    (watch->existed && is_missing(watch->item)))
			return true;
	}
	return false;
}

void watches_line_up(struct watches *watches, void *owner)
{
	for (size_t i = 0; i < count_watches(watches); i++) {
		struct watch *watch = first_watch(watches) + i;
		struct watch *first = versions_of(watch->item)->line ?: watch;

		watch->owner = owner;
		watch->ahead = first == watch ? watch : first->ahead;
		watch->behind = first;
		watch->ahead->behind = watch;
		first->ahead = watch;
		versions_of(watch->item)->line = first;
	}
}

static void leave_line(struct watch *watch)
{
	struct versions *versions = versions_of(watch->item);

	watch->ahead->behind = watch->behind;
	watch->behind->ahead = watch->ahead;
	if (versions->line == watch)
		versions->line = watch->behind == watch ? NULL : watch->behind;
}

static void release(struct item *item)
{
	if (--versions_of(item)->watchers)
		return;
	table_remove(&watched[versions_of(item)->number], item);
	item_free(item);
}

void watches_clear(struct watches *watches)
{
	for (size_t i = 0; i < count_watches(watches); i++) {
		struct watch *watch = first_watch(watches) + i;

		if (watch->owner)
			leave_line(watch);
		release(watch->item);
	}
	buffer_free(&watches->list);
}

void watch_serve_lines(void (*wake)(void *owner))
{
	while (watch_fired) {
		struct item *item = watch_fired;
		struct versions *versions = versions_of(item);

		while (versions->line && !is_missing(item))
			wake(versions->line->owner);
		watch_fired = versions->next_fired;
		versions->fired = false;
		release(item);
	}
}

static OUT_OF_LINE void touch(struct item *item)
{
	struct versions *versions = versions_of(item);

	versions->latest++;
	if (!versions->line || versions->fired)
		return;
	versions->fired = true;
	versions->watchers++;
	versions->next_fired = NULL;
	if (watch_fired)
		versions_of(last_fired)->next_fired = item;
	else
		watch_fired = item;
	last_fired = item;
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
