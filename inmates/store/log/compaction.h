/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compaction. A pass appends all the data to the log, in steps among the clients' writes, and then
 * trims what came before it. Each step notes how far the pass has got, so that a restart goes on
 * from there and no number of crashes can fill the log with half passes.
 */
#ifndef STORE_LOG_COMPACTION_H
#define STORE_LOG_COMPACTION_H

#include "log/record.h"

struct compaction {
	bool running;
	bool wanted; /* by the operator */
	size_t step; /* the least that one step writes */
	size_t pace; /* bytes of a pass for each byte of the clients' */
	uint64_t passes;
	uint64_t start; /* of the last pass, in the log */
	uint64_t owed;	/* an upper bound on the data that this pass has yet to write */
};

extern struct compaction compaction;

/* All of these are for the time between transactions. */
void compaction_begin(void);
void compaction_step(size_t budget);
/* Takes a step if the last is durable, of a size that outruns the clients' writes. */
void compaction_keep_pace(void);

/* While the log is replayed: takes a RECORD_PASS or RECORD_PROGRESS at this position. */
void compaction_replay(const struct record *record, uint64_t position);
/* After it: does what a crash kept the last pass from doing. */
void compaction_recover(void);

#endif
