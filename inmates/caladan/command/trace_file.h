/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace that has been checked whole, so that its replay need check nothing. */
#ifndef CALADAN_COMMAND_TRACE_FILE_H
#define CALADAN_COMMAND_TRACE_FILE_H

#include "../trace/format.h"

struct trace_file {
	const struct trace_event *first, *begin, *end;
	uint64_t length_ns;
	uint64_t area_size;  /* in which all its logs find a place */
	uint64_t most_bytes; /* that they take at once */
	unsigned int most_logs;
};

/* With `partial`, one that is cut short counts up to its last checksum. It stays mapped. */
int trace_open(const char *path, bool partial, struct trace_file *trace);

static inline const struct trace_log *trace_log_of(const struct trace_event *event)
{
	return (const struct trace_log *)(event + 1);
}

static inline const struct trace_event *trace_next(const struct trace_event *event)
{
	return event + 1 +
	       (event->type == TRACE_CREATE ? sizeof(struct trace_log) / sizeof(*event) : 0);
}

#endif
