// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns a backup into ordinary commands, which Redis takes too. A backup's records give the data
 * only when all are applied, so it is first built in memory, as the store would.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/number.h"
#include "data/hash.h"
#include "log/journal.h"
#include "log/recovery.h"
#include "tool/tool.h"
#include "tool/trace_file.h"

#define MOST_PARTS 512
#define BATCH_SIZE (256 * KIB)

/* A command that is being filled */
struct batch {
	struct output *output;
	unsigned int database;
	struct bytes arguments[2 + MOST_PARTS];
	char numbers[MOST_PARTS][SCORE_TEXT_SIZE];
	size_t parts, size;
	struct buffer text;
};

static void load(struct bytes records)
{
	struct record record = {};

	if (getrandom(hash_secret, sizeof(hash_secret), 0) < 0)
		err(EXIT_FAILURE, "cannot get a secret for the hash tables");
	journal.replaying = true;
	while (records.length) {
		if (!record_read(&records, &record) || record.kind < RECORD_CLEAR)
			errx(EXIT_FAILURE, "the store sent a starting state that makes no sense");
		record.database %= DATABASES;
		change_apply(&record);
		garbage_collect();
	}
}

static void write_batch(struct batch *batch)
{
	struct trace_event event = { .size = request_size(batch->arguments, 2 + batch->parts),
				     .database = batch->database,
				     .flags = TRACE_STATE };

	if (!batch->parts)
		return;
	request_write(need_room(&batch->text, event.size), batch->arguments, 2 + batch->parts);
	file_put(batch->output, &event, sizeof(event));
	file_put(batch->output, batch->text.data, event.size);
	batch->parts = batch->size = 0;
}

static void add_part(struct batch *batch, struct bytes part)
{
	batch->arguments[2 + batch->parts++] = part;
	batch->size += part.length;
	if (batch->parts % 2 == 0 && (batch->parts == MOST_PARTS || batch->size >= BATCH_SIZE))
		write_batch(batch);
}

static void add_members(struct batch *batch, const struct collection *collection)
{
	for_each_item(member, &collection->members) {
		if (collection->type == TYPE_ZSET)
			add_part(batch, format_score(batch->numbers[batch->parts],
						     ranked_of(member)->score));
		add_part(batch, item_name(member));
		if (collection->type == TYPE_HASH)
			add_part(batch, item_value(member));
	}
}

static void write_value(struct batch *batch, const struct key *key)
{
	static const char *const verbs[] = {
		[TYPE_STRING] = "SET", [TYPE_LIST] = "RPUSH", [TYPE_HASH] = "HSET",
		[TYPE_SET] = "SADD",   [TYPE_ZSET] = "ZADD",
	};
	const struct collection *collection = key_collection(key);

	batch->arguments[0] = bytes_of(verbs[key->item->type]);
	if (!collection)
		add_part(batch, key_string(key));
	else if (collection->type != TYPE_LIST)
		add_members(batch, collection);
	else
		for (int64_t index = collection->list.first; index < collection->list.end; index++)
			add_part(batch, list_at(&collection->list, index));
}

static void write_expiry(struct batch *batch, const struct key *key)
{
	batch->arguments[0] = bytes_of("PEXPIREAT");
	if (key_expiry(key) != NEVER)
		add_part(batch, format_integer(batch->numbers[0], key_expiry(key)));
}

static void write_keys(struct batch *batch,
		       void (*fill)(struct batch *batch, const struct key *key))
{
	for (batch->database = 0; batch->database < DATABASES; batch->database++) {
		for_each_item(item, &keyspace.databases[batch->database].keys) {
			struct key key = key_of_item(batch->database, item);

			batch->arguments[1] = key.name;
			fill(batch, &key);
			write_batch(batch);
		}
	}
}

size_t trace_write_state(struct output *output, struct bytes records)
{
	struct batch batch = { .output = output };
	size_t keys;

	load(records);
	write_keys(&batch, write_value);
	/* Last, so that no key's time runs while the values are loaded. */
	write_keys(&batch, write_expiry);
	buffer_free(&batch.text);
	keys = bank_count_keys(0);
	recovery_unload();
	return keys;
}
