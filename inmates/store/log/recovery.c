// SPDX-License-Identifier: GPL-2.0-only
/* Replays whole transactions. One that a crash cut short was never acknowledged, and is left out.
 */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "data/hash.h"
#include "log/change.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/recovery.h"
#include "log/space.h"

#define LOG_NAME    "store"
#define COMMIT_SIZE (2 * MIB)

struct replay {
	bool began; /* with a pass, as every log does */
	bool gathering;
	uint64_t position;   /* of the transaction */
	uint64_t whole_pass; /* where the last complete one starts */
	char *gathered;
	size_t length, capacity;
};

static bool refuse(const struct replay *replay, const char *problem)
{
	warnx("cannot load the data: the transaction at position %" PRIu64 " of the log %s",
	      replay->position, problem);
	return false;
}

/* The version comes first in any version, and is looked at even if the rest cannot be read. */
static bool is_other_version(const struct record *record)
{
	return record->kind == RECORD_PASS && record->number != FORMAT_VERSION;
}

static bool replay_transaction(struct replay *replay, struct bytes records)
{
	struct record record = {};

	while (records.length) {
		bool sound = record_read(&records, &record);

		if (is_other_version(&record))
			return refuse(replay, "is in the format of a newer store");
		if (!sound || (!replay->began && record.kind != RECORD_PASS))
			return refuse(replay, "is not one that this store writes");
		if (record.kind == RECORD_PASS) {
			memcpy(hash_secret, record.value.data, sizeof(hash_secret));
			keyspace.bank = record.second;
			replay->began = true;
		}
		if (record.kind == RECORD_PASS || record.kind == RECORD_PROGRESS)
			compaction_replay(&record, replay->position);
		else
			change_apply(&record);
		if (record.kind == RECORD_PROGRESS && !compaction.running)
			replay->whole_pass = compaction.start;
		while (garbage_collect())
			;
	}
	return true;
}

/* Not in a struct buffer: the log may have been written with a higher limit on those. */
static bool gather(struct replay *replay, struct bytes part)
{
	if (replay->length + part.length >= replay->capacity) {
		size_t capacity = (replay->length + part.length) / 4 * 5 + KIB;
		char *gathered = realloc(replay->gathered, capacity);

		if (!gathered)
			return refuse(replay, "does not fit in memory");
		replay->gathered = gathered;
		replay->capacity = capacity;
	}
	memcpy(replay->gathered + replay->length, part.data, part.length);
	replay->length += part.length;
	return true;
}

static bool replay_entry(struct replay *replay, const struct caladan_entry *entry)
{
	struct bytes part = bytes_at(entry->data, entry->size);
	unsigned int flags = part.length ? (uint8_t)part.data[0] : UINT8_MAX;

	if (flags & ENTRY_FIRST) {
		replay->position = entry->position;
		replay->length = 0;
	}
	if (flags & ~(ENTRY_FIRST | ENTRY_LAST) || !(flags & ENTRY_FIRST || replay->gathering))
		return refuse(replay, "is not one that this store writes");
	part = bytes_after(part, 1);
	replay->gathering = !(flags & ENTRY_LAST);
	if (flags == (ENTRY_FIRST | ENTRY_LAST))
		return replay_transaction(replay, part);
	return gather(replay, part) &&
	       (replay->gathering ||
		replay_transaction(replay, bytes_at(replay->gathered, replay->length)));
}

static bool replay_log(struct replay *replay)
{
	struct caladan_reader *reader;
	struct caladan_entry entry;
	int result = caladan_reader_open(journal.log, 0, &reader);

	if (!result) {
		journal.replaying = true;
		while ((result = caladan_read(reader, 0, &entry)) > 0 &&
		       replay_entry(replay, &entry))
			;
		journal.replaying = false;
		caladan_reader_close(reader);
		free(replay->gathered);
	}
	/* What crashes leave of large steps would otherwise use up the room for the pass. */
	if (!result && replay->gathering)
		result = caladan_drop_from(journal.log, replay->position);
	if (result < 0)
		warnx("cannot load the data: %s", caladan_error());
	return !result;
}

static bool begin_new_log(void)
{
	if (getrandom(hash_secret, sizeof(hash_secret), 0) != sizeof(hash_secret)) {
		warn("cannot get a secret for the hash tables");
		return false;
	}
	keyspace.bank = 0;
	compaction_begin();
	return true;
}

/* A log cannot grow, so an empty one that is too small must not outlast its disk's enlargement. */
static bool is_large_enough(struct caladan_area *area)
{
	struct caladan_status status;

	caladan_log_status(journal.log, &status);
	if (status.capacity >= SPACE_MIN_LOG)
		return true;
	warnx("the disk is too small: the log needs at least %zu MiB", SPACE_MIN_LOG / MIB);
	caladan_log_close(journal.log);
	journal.log = NULL;
	if (!status.tail)
		caladan_log_remove(area, LOG_NAME);
	return false;
}

static void report_repairs(void)
{
	struct caladan_status status;

	caladan_log_status(journal.log, &status);
	if (status.torn)
		warnx("dropped an incomplete commit at the end of the log, as a crash leaves one");
	if (status.lost_copy)
		warnx("mended a copy of the log's label or anchor, lost to a crash or damage");
	if (status.bad_blocks)
		warnx("the disk cannot read some blocks near the end of the log");
}

bool recovery_load(struct caladan_area *area)
{
	const struct caladan_options options = { .flags = CALADAN_CREATE,
						 .buffer_size = COMMIT_SIZE };
	struct replay replay = {};
	struct caladan_log *log;

	if (caladan_log_open(area, LOG_NAME, &options, &log)) {
		warnx("cannot open the log: %s", caladan_error());
		return false;
	}
	journal_start(log);
	report_repairs();
	if (!is_large_enough(area) || !replay_log(&replay) || !(replay.began || begin_new_log())) {
		recovery_unload();
		return false;
	}
	compaction_recover(replay.whole_pass);
	space_start();
	return true;
}

void recovery_unload(void)
{
	if (journal.log)
		caladan_log_close(journal.log);
	journal.log = NULL;
	for (unsigned int database = 0; database < ALL_DATABASES; database++)
		database_clear(database);
	while (garbage_collect())
		;
}
