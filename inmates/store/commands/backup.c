// SPDX-License-Identifier: GPL-2.0-only
/*
 * BACKUP, which cloister-store uses. One client at a time takes or restores a backup.
 *
 * A backup is a walk over the data, mixed with every change made meanwhile, so it ends in the state
 * at the moment of its last part. A restore fills the bank that clients do not see, and then
 * switches to it with one record.
 */
#include "base/memory.h"
#include "base/number.h"
#include "commands/commands.h"
#include "log/journal.h"
#include "log/space.h"
#include "log/walk.h"
#include "server/dispatch.h"
#include "server/store.h"
#include "server/trace.h"

#define STEP	 (128 * KIB)
#define MAX_PART (memory.max_value / 2)

enum task {
	NO_TASK,
	TAKING,
	RESTORING,
};

static struct {
	enum task task;
	const struct client *client;
	struct buffer records; /* that are yet to be read, or to be applied */
	bool overflowed;
	struct walk walk;
	struct record last; /* applied; its key is kept below */
	char last_key[MAX_KEY_LENGTH];
} backup;

static const char damaged[] = "ERR the backup is damaged";

static void keep(struct bytes records)
{
	if (!backup.overflowed && !buffer_append(&backup.records, records))
		backup.overflowed = true;
}

/* Making room in a buffer may drop a client, so this may be called from keep(), and frees nothing.
 */
static void end_task(void)
{
	backup.task = NO_TASK;
	backup.client = NULL;
	journal.copy = NULL;
}

void backup_abandon_all(void)
{
	end_task();
}

void backup_abandon(const struct client *client)
{
	if (client == backup.client)
		end_task();
}

void backup_clean_up(void)
{
	if (!backup.task)
		buffer_free(&backup.records);
	if (backup.task != RESTORING && store_health == STORE_WELL &&
	    bank_count_keys(!keyspace.bank) && !space_admit(KIB, ONLY_SHRINKS)) {
		change_clear_bank(!keyspace.bank);
		journal_end();
	}
}

static bool begin(const struct call *call, enum task task)
{
	if (backup.task)
		return reply_error("BUSY a backup or a restore is under way");
	backup_clean_up();
	if (bank_count_keys(!keyspace.bank) || (task == RESTORING && store_health != STORE_WELL))
		return reply_error("IOERR the disk has failed; try again later");
	backup.last = (struct record){};
	backup.task = task;
	backup.client = call->client;
	return true;
}

static bool continues(const struct call *call, enum task task)
{
	return (backup.client == call->client && backup.task == task) ||
	       reply_error("ERR this connection has no such backup or restore under way");
}

static void start_taking(const struct call *call)
{
	if (!begin(call, TAKING))
		return;
	backup.overflowed = false;
	walk_start(&backup.walk);
	journal.copy = keep;
	reply_integer(FORMAT_VERSION);
}

static void keep_window(struct record_writer *writer, UNUSED size_t wanted)
{
	static char window[16 * KIB];

	if (writer->next)
		keep(bytes_at(window, writer->next - window));
	writer->next = window;
	writer->end = window + sizeof(window);
}

/* It outruns the changes, as long as the client reads faster than they come. */
static void take_step(void)
{
	struct record_writer writer = { .advance = keep_window };

	walk_step(&backup.walk, &writer, MAX(STEP, buffer_length(&backup.records)));
	keep_window(&writer, 0);
	if (backup.walk.stage == WALK_FINISHED) {
		journal.copy = NULL;
		trace_begin(backup.client);
	}
}

/* Replies with the next bytes of the records, or with none after the last. */
static void read_part(const struct call *call)
{
	struct bytes part;

	if (!continues(call, TAKING))
		return;
	if (journal.copy && buffer_length(&backup.records) < MAX_PART)
		take_step();
	journal_note_read_all();
	part = buffer_bytes(&backup.records);
	part.length = MIN(part.length, MAX_PART);
	if (backup.overflowed)
		reply_error("OOM the data changes faster than the backup is read");
	else
		reply_bulk(part);
	buffer_consume(&backup.records, part.length);
	if (!part.length || backup.overflowed || reply.overflowed)
		end_task();
}

static void start_restoring(const struct call *call)
{
	int64_t version;

	if (!parse_integer(call->arguments[2], &version) || version != FORMAT_VERSION)
		reply_error("ERR the backup is in the format of a newer store");
	else if (begin(call, RESTORING))
		reply_ok();
}

/* A patch may fill a gap in a string, and an element one in a list. */
static bool need_space_for(const struct record *record)
{
	size_t size =
		2 * part_size(record->key.length) + record->member.length + record->value.length;
	const struct collection *collection;
	struct key key;

	if (record->kind == RECORD_CLEAR)
		return dispatch_admit(size, false);
	key_find(&key, record->database, record->key);
	collection = key_collection(&key);
	if (record->kind == RECORD_PATCH &&
	    (collection || (size_t)record->number > key_string(&key).length))
		size += record->number;
	if (record->kind == RECORD_ELEMENT && collection && collection->type == TYPE_LIST) {
		const struct list *list = &collection->list;
		size_t length =
			MAX(list->end, record->number + 1) - MIN(list->first, record->number);

		size += list_growth(list, MIN(length, memory.data_limit));
	}
	return dispatch_admit(size, true);
}

static bool apply(const struct record *record)
{
	struct record staged = *record;

	if (record->kind < RECORD_CLEAR)
		return reply_error(damaged);
	staged.database = database_in_bank(!keyspace.bank, record->database % DATABASES);
	if (!need_space_for(&staged))
		return false;
	change_apply(&staged);
	journal_end();
	return true;
}

/* What cannot be read may be the start of a record. If it is not, it is still there at the end. */
static bool apply_whole_records(void)
{
	struct bytes unread = buffer_bytes(&backup.records), rest = unread;
	struct record record = backup.last;

	for (; record_read(&rest, &record); unread = rest) {
		if (!apply(&record))
			return false;
		backup.last = record;
	}
	if (backup.last.key.data)
		backup.last.key.data =
			memmove(backup.last_key, backup.last.key.data, backup.last.key.length);
	buffer_consume(&backup.records, buffer_length(&backup.records) - unread.length);
	return true;
}

static void write_part(const struct call *call)
{
	if (!continues(call, RESTORING))
		return;
	if ((buffer_append(&backup.records, call->arguments[2]) || reply_error(out_of_memory)) &&
	    apply_whole_records())
		reply_ok();
	else
		end_task();
}

static void commit(const struct call *call)
{
	if (!continues(call, RESTORING))
		return;
	end_task();
	if (buffer_length(&backup.records) ? !reply_error(damaged) : !dispatch_admit(KIB, false))
		return;
	trace_cut("ERR a restore has replaced the data");
	change_bank(!keyspace.bank);
	change_clear_bank(!keyspace.bank);
	reply_integer(bank_count_keys(keyspace.bank));
}

static void run(const struct call *call)
{
	static const struct command verbs[] = {
		{ "take", start_taking, 2, 0, 0 },	 { "read", read_part, 2, 0, 0 },
		{ "restore", start_restoring, 3, 0, 0 }, { "write", write_part, 3, 0, 0 },
		{ "commit", commit, 2, 0, 0 },
	};

	if (call->client->transaction.open) {
		reply_error("ERR Command not allowed inside a transaction");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (is_word(call->arguments[1], verbs[i].name) &&
		    call->count == (size_t)verbs[i].arity) {
			verbs[i].run(call);
			return;
		}
	}
	refuse_subcommand(call, "BACKUP");
}

const struct command backup_commands[] = {
	{ "backup", run, -2, NOT_QUEUED, 0 },
	{},
};
