// SPDX-License-Identifier: GPL-2.0-only
/* The passes of compaction. log/space.c decides when one begins. */
#include "base/memory.h"
#include "data/hash.h"
#include "log/compaction.h"
#include "log/journal.h"
#include "log/walk.h"

#define DEFAULT_STEP (64 * KIB)
#define DEFAULT_PACE 3

struct compaction compaction = { .step = DEFAULT_STEP, .pace = DEFAULT_PACE };

static struct walk walk;
static uint64_t last_step, tail_after_step;

static void end_step(const struct record *last)
{
	record_write(&journal.writer, last);
	journal_end();
	journal.compacting = false;
	last_step = journal.ended;
	tail_after_step = caladan_tail(journal.log);
}

static void trim(void)
{
	if (!journal.failed)
		journal_check(caladan_trim(journal.log, compaction.start, NULL, NULL));
}

void compaction_begin(void)
{
	struct record pass = { .kind = RECORD_PASS,
			       .number = FORMAT_VERSION,
			       .second = keyspace.bank,
			       .value = bytes_at(hash_secret, sizeof(hash_secret)) };

	compaction.running = true;
	compaction.wanted = false;
	compaction.start = caladan_tail(journal.log);
	compaction.owed = memory.data;
	walk_start(&walk);
	journal.compacting = true;
	end_step(&pass);
}

void compaction_step(size_t budget)
{
	uint64_t before = journal.writer.written;
	struct record progress;

	journal.compacting = true;
	walk_step(&walk, &journal.writer, budget);
	compaction.owed -= MIN(compaction.owed, journal.writer.written - before);
	progress = walk_save(&walk);
	end_step(&progress);
	if (walk.stage != WALK_FINISHED)
		return;
	trim();
	compaction.running = false;
	compaction.passes++;
}

void compaction_keep_pace(void)
{
	if (journal.durable >= last_step)
		compaction_step(MAX(compaction.step, compaction.pace * (caladan_tail(journal.log) -
									tail_after_step)));
}

void compaction_replay(const struct record *record, uint64_t position)
{
	if (record->kind == RECORD_PASS) {
		compaction.start = position;
		walk_start(&walk);
	} else {
		walk_resume(&walk, record);
	}
	compaction.running = walk.stage != WALK_FINISHED;
}

void compaction_recover(void)
{
	struct caladan_status status;

	caladan_log_status(journal.log, &status);
	compaction.owed = memory.data;
	last_step = 0;
	tail_after_step = status.tail;
	if (!compaction.running && compaction.start > status.head)
		trim();
}
