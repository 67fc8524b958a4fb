/* SPDX-License-Identifier: BSD-2-Clause */
/* A reader walks the records of a log through a window in memory. */
#ifndef CALADAN_READER_H
#define CALADAN_READER_H

#include "internal.h"

struct caladan_reader {
	struct caladan_log *log;
	uint64_t position; /* of the next record */
	uint64_t epoch;	   /* of the last commit */
	uint32_t digest;
	bool saw_begin; /* of this commit, so that `digest` is of use */
	bool saw_end;	/* so that a BEGIN must follow */

	uint8_t *window;
	size_t window_size;
	uint64_t window_start, window_end;
	struct caladan_request request; /* for what follows window_end */
	uint64_t suspect_end;		/* of the reads that failed */
	uint64_t ahead;			/* how much it reads beyond what it needs */
	bool reading, retrying;
	int error;
};

static inline bool caladan_reader_waits(const struct caladan_reader *reader)
{
	return reader->reading;
}

/* As caladan_read() with CALADAN_NO_WAIT, but a trim counts only once it is safe. */
int caladan_read_safe(struct caladan_reader *reader, struct caladan_entry *entry);

/* These read nothing at or after `end`. Their -EUCLEAN comes with no sentence. */

/* Checks the next record, and moves past it. */
int caladan_next_record(struct caladan_reader *reader, uint64_t end, unsigned int flags,
			const struct record **record);
/*
 * Moves to the first block that lies from `from` to before `end` and begins a commit of `epoch` or
 * later, or else to `end`.
 */
int caladan_next_commit(struct caladan_reader *reader, uint64_t from, uint64_t end, uint64_t epoch);

#endif
