// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finds where a log ends. Whole commits follow the anchor's `settled` until one is not whole. That
 * one was torn by a crash, unless a later commit was begun: then it had been durable, and is
 * damaged.
 */
#include "reader.h"

#define MAX_UNREADABLE 64 /* blocks; with more, the disk itself is in doubt */

static int pass_whole_commits(struct caladan_log *log, struct caladan_reader *reader)
{
	const struct record *record;

	while (log->durable < log->anchored.horizon) {
		int error = caladan_next_record(reader, writable_end(log), 0, &record);

		if (error)
			return error == -EUCLEAN ? 0 : error;
		if (record_type(record) == RECORD_END)
			log->durable = reader->position;
	}
	return 0;
}

/*
 * If the block at the end is readable and begins no commit, what follows is free, and may be
 * unreadable. After a commit that is not whole, such a block may hide the proof that it was
 * durable.
 */
static int find_later_commit(struct caladan_log *log, struct caladan_reader *reader, uint64_t end)
{
	for (uint64_t after = log->durable;; after = reader->position) {
		int error = caladan_next_commit(reader, after + CALADAN_BLOCK, end,
						log->anchored.epoch);

		if (!error || error != reader->error || log->torn ||
		    ++log->unreadable > MAX_UNREADABLE)
			return error;
	}
}

/* Damage stays in the log, wherever it is, for readers to report. */
static int pass_all_commits(struct caladan_log *log, struct caladan_reader *reader)
{
	uint64_t end = min(log->anchored.horizon, writable_end(log));

	for (;;) {
		int error = pass_whole_commits(log, reader);

		log->torn = reader->saw_begin;
		if (!error)
			error = find_later_commit(log, reader, end);
		if (error || reader->position >= end)
			return error;
		log->durable = reader->position;
	}
}

int caladan_find_end(struct caladan_log *log)
{
	struct caladan_reader *reader;
	int error;

	log->start = log->durable = log->anchored.settled;
	error = caladan_reader_open(log, log->durable, &reader);
	if (error)
		return error;
	reader->epoch = log->anchored.epoch;
	reader->saw_end = true;
	error = pass_all_commits(log, reader);
	caladan_reader_close(reader);
	return error;
}
