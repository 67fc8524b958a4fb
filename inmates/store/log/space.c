// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data's size in memory, L, bounds its size as records, and with the padding of commits a pass
 * takes at most 1.25 L. It begins while 1.75 L is free, and outruns the clients, so it leaves at
 * most 1.75 L in use. Hence L may be a quarter of the log, with some to spare.
 */
#include "base/memory.h"
#include "data/keyspace.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/space.h"

#define MARGIN	    (256 * KIB) /* for a progress record, and commits under way */
#define DATA_SHARE  4
#define FORCED_STEP (512 * KIB)
#define CHECK_EVERY (256 * KIB) /* a larger write is checked in full */
#define MAX_CREDIT  MIB
/* However large the log, recovery need not read much more than this times the data. */
#define SLACK_FACTOR 8
#define MIN_SLACK    (256 * MIB)

const char out_of_memory[] = "OOM command not allowed when used memory > 'maxmemory'.";
static const char disk_full[] = "OOM the disk is full; delete keys, or move to a larger disk";
static const char too_large[] = "ERR the write is too large for one transaction";
static const char disk_error[] = "IOERR the disk has failed a write";

static uint64_t capacity;
/* What writes may take of the log before its free space has to be looked at again. */
static uint64_t credit;
static size_t data_limit;

static uint64_t pass_space(uint64_t data)
{
	return data + data / 4;
}

/* A write is in the log once, and may be in the pass too. */
static uint64_t write_space(size_t size)
{
	return size + pass_space(size) + 2 * CALADAN_COMMIT_OVERHEAD;
}

size_t space_disk_limit(void)
{
	return (capacity - 4 * MARGIN) / DATA_SHARE;
}

void space_start(void)
{
	struct caladan_status status;

	caladan_log_status(journal.log, &status);
	capacity = status.capacity;
	data_limit = MIN(memory.data_limit, space_disk_limit());
	credit = 0;
}

static bool renew_credit(size_t size)
{
	uint64_t data = compaction.running ? MIN(compaction.owed, memory.data) : memory.data;
	uint64_t needed = pass_space(data) + MARGIN + write_space(journal.promised + size);
	struct caladan_status status;

	caladan_log_status(journal.log, &status);
	credit = status.free > needed ? MIN(status.free - needed, MAX_CREDIT) : 0;
	return status.free >= needed;
}

/* Clients have outrun compaction, and now wait for it: for the pass under way, then a fresh one. */
static bool compact_for(size_t size)
{
	size_t promised = journal.promised;
	uint64_t awaited = journal.awaited;
	bool fits = false, fresh = false;

	for (journal_sync(); !journal.failed && !(fits = renew_credit(size)); journal_sync()) {
		if (garbage_collect())
			continue;
		if (!compaction.running && fresh)
			break;
		if (!compaction.running) {
			compaction_begin();
			fresh = true;
		}
		compaction_step(FORCED_STEP);
		journal.promised = promised;
	}
	journal.awaited = awaited;
	return fits;
}

static const char *check_memory(size_t size)
{
	while (memory.data + size > data_limit)
		if (!garbage_collect())
			return memory.data + size > memory.data_limit ? out_of_memory : disk_full;
	for (unsigned int i = 0; i < ALL_DATABASES; i++) {
		struct database *database = &keyspace.databases[i];
		size_t new_keys = (size + MAX_CREDIT) / part_size(0);

		if (database->keys.count + new_keys > MAX_KEYS ||
		    !timers_reserve(&database->timers, new_keys))
			return out_of_memory;
	}
	return memory_has_block(size) ? NULL : out_of_memory;
}

static OUT_OF_LINE const char *check_in_full(size_t size, enum growth growth)
{
	const char *error = growth == MAY_GROW ? check_memory(size) : NULL;

	credit = 0;
	if (error)
		return error;
	/* Recovery gathers a transaction in a buffer before it applies it. */
	if (journal.promised + size > memory.buffer_limit)
		return too_large;
	if (renew_credit(size) || (!journal.entry && compact_for(size)))
		return NULL;
	return journal.failed ? disk_error : disk_full;
}

const char *space_admit(size_t size, enum growth growth)
{
	if (write_space(size) <= credit && journal.promised + size <= CHECK_EVERY &&
	    (growth == ONLY_SHRINKS || memory.data + size <= data_limit)) {
		credit -= write_space(size);
	} else {
		const char *error = check_in_full(size, growth);

		if (error)
			return error;
	}
	journal.promised += size;
	compaction.owed += size;
	return NULL;
}

static bool pass_is_due(void)
{
	uint64_t used = caladan_tail(journal.log) - compaction.start;

	return compaction.wanted || used > MAX(SLACK_FACTOR * memory.data, MIN_SLACK) ||
	       used + pass_space(memory.data) + memory.data / 2 + 2 * MARGIN > capacity;
}

void space_maintain(void)
{
	if (compaction.running)
		compaction_keep_pace();
	else if (pass_is_due())
		compaction_begin();
}
