/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Records the requests that the store runs, for one client that reads them with TRACE.
 * Documentation/traces.md defines the events; the numbers and fields here are frozen.
 */
#ifndef STORE_SERVER_TRACE_H
#define STORE_SERVER_TRACE_H

#include "commands/commands.h"

#define TRACE_VERSION 1

enum trace_flag {
	TRACE_NESTED = 1 << 0, /* it ran in an EXEC */
	TRACE_JOINED = 1 << 1, /* in the same one as the event before */
	TRACE_FAILED = 1 << 2, /* its reply was an error */
	TRACE_STATE = 1 << 3,  /* it is no request, but builds the starting state */
	TRACE_FLAGS = 2 * TRACE_STATE - 1,
};

/* One command. Its text follows, as an array of bulk strings. */
struct __attribute__((packed)) trace_event {
	uint64_t time_us; /* since the trace began */
	uint32_t client;
	uint32_t size; /* of the text */
	uint8_t database, flags;
};

_Static_assert(sizeof(struct trace_event) == 18, "the format is frozen");

/* While it is set, every command has to go through trace_run(). */
extern bool tracing;

/* Only commands on the data. So no password gets into a trace, and no trace can set up a server. */
static inline bool trace_takes(const struct command *command)
{
	return !(command->flags & (NO_DATA | NOT_QUEUED | UPKEEP));
}

void trace_run(const struct call *call);
/* @client's backup is complete. If it has asked for a trace, that begins. */
void trace_begin(const struct client *client);
/* Ends the recording, if there is one. Its reader gets the events so far, and then @error. */
void trace_cut(const char *error);
void trace_abandon(const struct client *client);

#endif
