// SPDX-License-Identifier: GPL-2.0-only
/* Commands on keys of any type, and on whole databases. */
#include "commands/commands.h"
#include "log/journal.h"
#include "server/dispatch.h"

static void delete_keys(const struct call *call)
{
	size_t deleted = 0;

	for (size_t i = 1; i < call->count; i++) {
		struct key key;

		open_any(call, i, &key);
		deleted += key.item != NULL;
		change_delete(&key);
	}
	reply_integer(deleted);
}

static void exists(const struct call *call)
{
	size_t found = 0;

	for (size_t i = 1; i < call->count; i++) {
		struct key key;

		open_any(call, i, &key);
		found += key.item != NULL;
	}
	reply_integer(found);
}

/* The log gets the whole value again, under its new name. */
static bool transfer(struct key *from, struct key *to, bool keep_source)
{
	struct collection *collection = key_collection(from);
	int64_t due_ms = key_expiry(from);

	if (!dispatch_admit(collection_size(collection) + key_string(from).length, keep_source))
		return false;
	if (collection) {
		change_install(to, keep_source ? collection_copy(collection) : change_take(from),
			       due_ms);
		return true;
	}
	if (!need_block(key_string(from).length))
		return false;
	change_string(to, key_string(from), due_ms);
	if (!keep_source)
		change_delete(from);
	return true;
}

/* The variant says whether the new name may exist. */
static void rename_key(const struct call *call)
{
	bool replaces = call->command->variant, applies;
	struct key from, to;

	open_any(call, 1, &from);
	if (!from.item) {
		reply_error("ERR no such key");
		return;
	}
	open_any(call, 2, &to);
	applies = to.item != from.item && (replaces || !to.item);
	if (applies && !transfer(&from, &to, false))
		return;
	if (replaces)
		reply_ok();
	else
		reply_integer(applies);
}

static void copy_or_move(const struct call *call, unsigned int number, struct bytes name,
			 bool replaces, bool keep_source)
{
	struct key from, to;

	if (number == call->client->database && bytes_equal(name, call->arguments[1])) {
		reply_error("ERR source and destination objects are the same");
		return;
	}
	open_any(call, 1, &from);
	open_key(&to, number, name);
	if (!from.item || (to.item && !replaces))
		reply_integer(0);
	else if (transfer(&from, &to, keep_source))
		reply_integer(1);
}

static void move(const struct call *call)
{
	unsigned int number;

	if (read_database(call->arguments[2], &number))
		copy_or_move(call, number, call->arguments[1], false, false);
}

static void copy(const struct call *call)
{
	unsigned int number = call->client->database;
	bool replaces = false;

	for (size_t i = 3; i < call->count; i++) {
		if (is_word(call->arguments[i], "replace"))
			replaces = true;
		else if (is_word(call->arguments[i], "db") && ++i < call->count
				 ? !read_database(call->arguments[i], &number)
				 : !refuse_syntax())
			return;
	}
	copy_or_move(call, number, call->arguments[2], replaces, true);
}

static unsigned int own_database(const struct call *call)
{
	journal_note_read_all();
	return database_in_bank(keyspace.bank, call->client->database);
}

static void count_keys(const struct call *call)
{
	reply_integer(keyspace.databases[own_database(call)].keys.count);
}

static void random_key(const struct call *call)
{
	const int attempts = 100;
	unsigned int database = own_database(call);
	const struct table *keys = &keyspace.databases[database].keys;

	for (int i = 0; i < attempts && keys->count; i++) {
		struct key key = key_of_item(database, table_random(keys));

		if (!key_has_expired(&key)) {
			reply_bulk(key.name);
			return;
		}
	}
	reply_null();
}

/* The variant says whether it is for all databases. Memory is always freed in the background. */
static void flush(const struct call *call)
{
	unsigned int database = own_database(call);

	if (call->count > 2 || (call->count == 2 && !is_word(call->arguments[1], "sync") &&
				!is_word(call->arguments[1], "async"))) {
		refuse_syntax();
		return;
	}
	if (call->command->variant)
		change_clear_bank(keyspace.bank);
	else
		change_clear(database);
	reply_ok();
}

const struct command key_commands[] = {
	{ "del", delete_keys, -2, WRITES, 0 },
	{ "unlink", delete_keys, -2, WRITES, 0 },
	{ "exists", exists, -2, 0, 0 },
	{ "touch", exists, -2, 0, 0 },
	{ "rename", rename_key, 3, ADDS | TWO_KEYS, true },
	{ "renamenx", rename_key, 3, ADDS | TWO_KEYS, false },
	{ "move", move, 3, WRITES, 0 },
	{ "copy", copy, -3, ADDS | TWO_KEYS, 0 },
	{ "dbsize", count_keys, 1, 0, 0 },
	{ "randomkey", random_key, 1, 0, 0 },
	{ "flushdb", flush, -1, WRITES, false },
	{ "flushall", flush, -1, WRITES, true },
	{},
};
