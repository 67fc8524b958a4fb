/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A log that stands in for a recorded one. Its commits fall otherwise, and so its positions differ:
 * it knows its entries by where they were recorded. Errors are as in caladan.h.
 */
#ifndef CALADAN_COMMAND_STAND_IN_H
#define CALADAN_COMMAND_STAND_IN_H

#include "../replay/report.h"
#include "trace_file.h"

/* What all the logs of a replay add to. */
struct tally {
	struct histogram appends, reads, lag;
	uint64_t calls, bytes, commits, extra_trims;
};

struct stand_in;

void stand_in_name(const struct trace_log *about, unsigned int copy, char name[CALADAN_NAME_SIZE]);
/* NULL if there is no memory. Its first event is the TRACE_CREATE that has `about`. */
struct stand_in *stand_in_create(struct caladan_area *area, const struct trace_log *about,
				 unsigned int copy, struct tally *tally);
int stand_in_play(struct stand_in *stand_in, const struct trace_event *event);
/* Waits until all is durable, and adds its commits since the last such call to the tally. */
int stand_in_settle(struct stand_in *stand_in);
/* Closes its log, if that is open. */
int stand_in_destroy(struct stand_in *stand_in);

#endif
