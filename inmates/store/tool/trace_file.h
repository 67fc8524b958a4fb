/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace file: a header, the requests' events, and then those that build the starting state. */
#ifndef STORE_TOOL_TRACE_FILE_H
#define STORE_TOOL_TRACE_FILE_H

#include "server/trace.h"
#include "tool/file.h"

#define TRACE_MAGIC "cloister trace\n"

struct __attribute__((packed)) trace_header {
	uint32_t version;
	int64_t began_us; /* since 1970 */
};

struct trace_file {
	int64_t began_ms;
	uint64_t length_us; /* until its last request */
	struct bytes requests, state;
};

/* The arguments last until the next one is parsed. */
struct traced_command {
	const struct command *command;
	struct bytes *arguments;
	size_t count;
};

/* Checks all of it, so that nothing after this has to. */
struct trace_file trace_open(const char *path);
/* Takes the next event from @events. False at their end, or if it is cut short. */
bool trace_take(struct bytes *events, struct trace_event *event, struct bytes *text);
/* Takes the events of one request: a command's, or all of an EXEC's. */
struct bytes trace_take_request(struct bytes *events, struct trace_event *first);
/* Its command is NULL unless @text is one whole request that may be in a trace. */
struct traced_command trace_parse(struct bytes text);

/* state.c: writes the commands that make what a backup's @records hold. Returns how many keys. */
size_t trace_write_state(struct output *output, struct bytes records);

#endif
