// SPDX-License-Identifier: GPL-2.0-only
/* Changes, in memory and on record. Replaying goes through the same functions. */
#include "data/watch.h"
#include "log/change.h"
#include "log/journal.h"
#include "log/walk.h"

static inline __attribute__((always_inline)) void put_on_record(const struct key *key,
								struct record record)
{
	if (journal.replaying)
		return;
	record.database = key->database;
	record.key = key->name;
	record_write(&journal.writer, &record);
	journal_note_write(key->hash);
}

static inline __attribute__((always_inline)) void announce(const struct key *key,
							   struct record record)
{
	put_on_record(key, record);
	watch_touch(key);
}

static void announce_sweeping(struct record record)
{
	if (journal.replaying)
		return;
	record_write(&journal.writer, &record);
	journal_note_write_all();
}

static struct collection *collection_for(struct key *key, enum type type)
{
	if (!key->item || key->item->type != type) {
		key_remove(key);
		key_attach(key, collection_create(type));
	}
	return collection_of(key->item);
}

static void remove_if_empty(struct key *key)
{
	if (!collection_length(key_collection(key)))
		key_remove(key);
}

struct collection *change_take(struct key *key)
{
	if (key->item)
		announce(key, (struct record){ .kind = RECORD_DELETE });
	return key_detach(key);
}

void change_delete(struct key *key)
{
	struct collection *collection = change_take(key);

	if (collection)
		collection_discard(collection);
}

void change_drop_expired(struct key *key)
{
	put_on_record(key, (struct record){ .kind = RECORD_DELETE });
	record_forget_key(&journal.writer); /* the name may lie in the item */
	key_remove(key);
}

void change_expiry(struct key *key, int64_t due_ms)
{
	announce(key, (struct record){ .kind = RECORD_EXPIRY, .number = due_ms });
	timers_set(&database_of(key)->timers, key->item, due_ms);
}

void change_string(struct key *key, struct bytes value, int64_t due_ms)
{
	announce(key, (struct record){ .kind = RECORD_STRING, .number = due_ms, .value = value });
	memcpy(key_resize_string(key, value.length), value.data, value.length);
	timers_set(&database_of(key)->timers, key->item, due_ms);
}

void change_patch(struct key *key, size_t offset, struct bytes part)
{
	size_t length = key_collection(key) ? 0 : key_string(key).length;
	char *string = key_resize_string(key, MAX(length, offset + part.length));

	announce(key, (struct record){ .kind = RECORD_PATCH, .number = offset, .value = part });
	if (offset > length)
		memset(string + length, 0, offset - length);
	memcpy(string + offset, part.data, part.length);
}

void change_element(struct key *key, int64_t index, struct bytes value)
{
	announce(key, (struct record){ .kind = RECORD_ELEMENT, .number = index, .value = value });
	list_set(&collection_for(key, TYPE_LIST)->list, index, value);
}

void change_keep(struct key *key, int64_t first, int64_t end)
{
	announce(key, (struct record){ .kind = RECORD_KEEP, .number = first, .second = end });
	list_keep(&key_collection(key)->list, first, end);
	remove_if_empty(key);
}

bool change_field(struct key *key, struct bytes field, struct bytes value)
{
	announce(key, (struct record){ .kind = RECORD_FIELD, .member = field, .value = value });
	return collection_put(collection_for(key, TYPE_HASH), field, value);
}

bool change_member(struct key *key, struct bytes member)
{
	bool is_new = collection_put(collection_for(key, TYPE_SET), member, bytes_of(""));

	if (is_new)
		announce(key, (struct record){ .kind = RECORD_MEMBER, .member = member });
	return is_new;
}

bool change_scored(struct key *key, struct bytes member, double score)
{
	announce(key, (struct record){ .kind = RECORD_SCORED,
				       .member = member,
				       .value = bytes_at(&score, sizeof(score)) });
	return collection_put_scored(collection_for(key, TYPE_ZSET), member, score);
}

void change_remove(struct key *key, struct item *member)
{
	announce(key, (struct record){ .kind = RECORD_REMOVE, .member = item_name(member) });
	collection_remove(key_collection(key), member);
	remove_if_empty(key);
}

void change_install(struct key *key, struct collection *collection, int64_t due_ms)
{
	change_delete(key);
	if (!collection_length(collection)) {
		collection_discard(collection);
		return;
	}
	key_attach(key, collection);
	timers_set(&database_of(key)->timers, key->item, due_ms);
	walk_whole_key(&journal.writer, key);
	journal_note_write(key->hash);
	watch_touch(key);
}

void change_clear(unsigned int database)
{
	if (!keyspace.databases[database].keys.count)
		return;
	announce_sweeping((struct record){ .kind = RECORD_CLEAR, .database = database });
	database_clear(database);
}

void change_clear_bank(unsigned int bank)
{
	for (unsigned int number = 0; number < DATABASES; number++)
		change_clear(database_in_bank(bank, number));
}

void change_bank(unsigned int bank)
{
	announce_sweeping((struct record){ .kind = RECORD_BANK, .number = bank });
	keyspace.bank = bank;
	watch_touch_all();
}

/* A record may be about a key or member that only a later record brings. It then does nothing. */
static void apply_to_key(struct key *key, const struct record *record)
{
	const struct collection *collection = key_collection(key);
	bool is_list = collection && collection->type == TYPE_LIST;
	struct item *member;
	double score;

	switch (record->kind) {
	case RECORD_DELETE:
		change_delete(key);
		break;
	case RECORD_EXPIRY:
		if (key->item)
			change_expiry(key, record->number);
		break;
	case RECORD_STRING:
		change_string(key, record->value, record->number);
		break;
	case RECORD_PATCH:
		change_patch(key, record->number, record->value);
		break;
	case RECORD_ELEMENT:
		change_element(key, record->number, record->value);
		break;
	case RECORD_KEEP:
		if (is_list)
			change_keep(key, record->number, record->second);
		break;
	case RECORD_FIELD:
		change_field(key, record->member, record->value);
		break;
	case RECORD_MEMBER:
		change_member(key, record->member);
		break;
	case RECORD_SCORED:
		memcpy(&score, record->value.data, sizeof(score));
		change_scored(key, record->member, score);
		break;
	default:
		member = is_list ? NULL : collection_find(collection, record->member);
		if (member)
			change_remove(key, member);
	}
}

void change_apply(const struct record *record)
{
	struct key key;

	if (record->kind == RECORD_BANK) {
		change_bank(record->number);
	} else if (record->kind == RECORD_CLEAR) {
		change_clear(record->database);
	} else {
		key_find(&key, record->database, record->key);
		apply_to_key(&key, record);
	}
}
