// SPDX-License-Identifier: GPL-2.0-only
/* Keys are taken in the order of their hashes and names, and so are the members of each. */
#include "data/hash.h"
#include "log/walk.h"

/* A step inside a key repeats its name, so it writes at least this many times the name's length. */
#define NAME_FACTOR 16

static void write_member(struct record_writer *writer, struct record *record,
			 const struct item *member)
{
	record->member = item_name(member);
	if (record->kind == RECORD_SCORED)
		record->value = bytes_at(&ranked_of(member)->score, sizeof(double));
	else
		record->value = item_value(member);
	record_write(writer, record);
}

/* These three stop once @limit has been written, and return whether they got to the end. */
static bool write_members(struct record_writer *writer, struct record *record,
			  const struct table *members, uint64_t *part, uint64_t limit)
{
	while (*part < TABLE_END && writer->written < limit) {
		uint64_t from = *part;

		for (const struct item *member = table_scan(members, part); member;
		     member = member->next)
			if (member->hash >= from)
				write_member(writer, record, member);
	}
	return *part >= TABLE_END;
}

static bool write_elements(struct record_writer *writer, struct record *record,
			   const struct list *list, uint64_t *part, uint64_t limit)
{
	int64_t index = MAX((int64_t)(*part - LIST_MAX_INDEX), list->first);

	for (; index < list->end && writer->written < limit; index++) {
		record->number = index;
		record->value = list_at(list, index);
		if (list_has(list, index))
			record_write(writer, record);
	}
	*part = index + LIST_MAX_INDEX;
	return index >= list->end;
}

static bool write_key(struct record_writer *writer, const struct key *key, uint64_t *part,
		      uint64_t limit)
{
	static const enum record_kind kinds[] = {
		[TYPE_STRING] = RECORD_STRING, [TYPE_LIST] = RECORD_ELEMENT,
		[TYPE_HASH] = RECORD_FIELD,    [TYPE_SET] = RECORD_MEMBER,
		[TYPE_ZSET] = RECORD_SCORED,
	};
	const struct collection *collection = key_collection(key);
	struct record record = { .kind = kinds[key->item->type],
				 .database = key->database,
				 .key = key->name };

	if (!collection) {
		record.value = item_value(key->item);
	} else {
		if (collection->type == TYPE_LIST
			    ? !write_elements(writer, &record, &collection->list, part, limit)
			    : !write_members(writer, &record, &collection->members, part, limit))
			return false;
		if (key_expiry(key) == NEVER)
			return true;
		record.kind = RECORD_EXPIRY;
	}
	record.number = key_expiry(key);
	record_write(writer, &record);
	return true;
}

void walk_whole_key(struct record_writer *writer, const struct key *key)
{
	uint64_t part = 0;

	write_key(writer, key, &part, UINT64_MAX);
}

void walk_start(struct walk *walk)
{
	walk->stage = WALK_BEFORE_DATABASE;
	walk->database = 0;
	walk->part = 0;
	walk->key_length = 0;
}

/* Moves @key on to the key that has more to write. False if there is none. */
static bool find_work(struct walk *walk, struct key *key)
{
	if (walk->stage == WALK_INSIDE_KEY && key->item)
		return true;
	for (;; walk->database++, walk->stage = WALK_BEFORE_DATABASE) {
		const struct table *keys = &keyspace.databases[walk->database].keys;
		struct item *item = walk->stage == WALK_BEFORE_DATABASE
					    ? table_first(keys)
					    : table_after(keys, key->hash, key->name);

		if (item) {
			*key = key_of_item(walk->database, item);
			walk->part = 0;
			return true;
		}
		if (walk->database == ALL_DATABASES - 1)
			return false;
	}
}

static void remember_key(struct walk *walk, struct bytes name)
{
	memmove(walk->key, name.data, name.length);
	walk->key_length = name.length;
}

void walk_step(struct walk *walk, struct record_writer *writer, size_t budget)
{
	uint64_t start = writer->written, limit;
	struct key key;

	key_find(&key, walk->database, bytes_at(walk->key, walk->key_length));
	do {
		if (!find_work(walk, &key)) {
			walk_start(walk);
			walk->stage = WALK_FINISHED;
			break;
		}
		limit = start + MAX(budget, NAME_FACTOR * key.name.length);
		walk->stage = write_key(writer, &key, &walk->part, limit) ? WALK_AFTER_KEY
									  : WALK_INSIDE_KEY;
	} while (writer->written < limit);
	if (walk->stage != WALK_FINISHED)
		remember_key(walk, key.name);
	record_forget_key(writer);
}

struct record walk_save(const struct walk *walk)
{
	return (struct record){ .kind = RECORD_PROGRESS,
				.database = walk->database,
				.key = bytes_at(walk->key, walk->key_length),
				.number = walk->stage,
				.second = walk->part };
}

void walk_resume(struct walk *walk, const struct record *progress)
{
	walk->stage = progress->number;
	walk->database = progress->database;
	walk->part = progress->second;
	remember_key(walk, progress->key);
}
