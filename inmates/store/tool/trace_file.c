// SPDX-License-Identifier: GPL-2.0-only
/* Reads a trace, which may have come from anyone. */
#include <err.h>
#include <stdlib.h>

#include "base/clock.h"
#include "pace.h"
#include "server/dispatch.h"
#include "tool/trace_file.h"

bool trace_take(struct bytes *events, struct trace_event *event, struct bytes *text)
{
	if (events->length < sizeof(*event))
		return false;
	memcpy(event, events->data, sizeof(*event));
	if (event->size > events->length - sizeof(*event))
		return false;
	*text = bytes_at(events->data + sizeof(*event), event->size);
	*events = bytes_after(*events, sizeof(*event) + event->size);
	return true;
}

struct bytes trace_take_request(struct bytes *events, struct trace_event *first)
{
	const char *start = events->data;
	struct trace_event next;
	struct bytes rest, text;

	trace_take(events, first, &text);
	for (rest = *events; trace_take(&rest, &next, &text) && next.flags & TRACE_JOINED;)
		*events = rest;
	return bytes_at(start, events->data - start);
}

struct traced_command trace_parse(struct bytes text)
{
	const struct command *command;
	struct request request;

	if (!text.length ||
	    request_parse(text, &(struct parse_progress){}, true, &request) != PARSE_DONE ||
	    request.size != text.length || !request.count)
		return (struct traced_command){};
	command = dispatch_find(request.arguments[0]);
	if (!command || !trace_takes(command) || !has_arity(command, request.count))
		return (struct traced_command){};
	return (struct traced_command){ command, request.arguments, request.count };
}

static bool may_follow(const struct trace_event *last, const struct trace_event *event)
{
	if (event->database >= DATABASES || event->flags & ~TRACE_FLAGS)
		return false;
	if ((last->flags | event->flags) & TRACE_STATE)
		return event->flags == TRACE_STATE;
	if (event->flags & TRACE_JOINED && !(last->flags & event->flags & TRACE_NESTED))
		return false;
	return event->time_us >= last->time_us &&
	       event->time_us <= PACE_LONGEST_NS / PACE_NS_PER_US;
}

static void check_events(const char *path, struct bytes events, struct trace_file *trace)
{
	struct trace_event last = {}, event;

	trace->requests = bytes_at(events.data, 0);
	trace->state = events;
	for (size_t number = 1; events.length; number++, last = event) {
		struct bytes text;

		if (!trace_take(&events, &event, &text) || !may_follow(&last, &event))
			errx(EXIT_FAILURE, "%s: event %zu makes no sense", path, number);
		if (!trace_parse(text).command)
			errx(EXIT_FAILURE,
			     "%s: event %zu is not one of the store's commands on data", path,
			     number);
		if (event.flags & TRACE_STATE)
			continue;
		trace->requests.length = events.data - trace->requests.data;
		trace->state = events;
		trace->length_us = event.time_us;
	}
}

struct trace_file trace_open(const char *path)
{
	struct trace_header header;
	struct bytes contents = file_open(path, TRACE_MAGIC, sizeof(header), "trace");
	struct trace_file trace = {};

	memcpy(&header, contents.data, sizeof(header));
	if (header.version != TRACE_VERSION)
		errx(EXIT_FAILURE, "%s has format %u, and this cloister-store reads format %d",
		     path, header.version, TRACE_VERSION);
	file_check(path, contents);
	trace.began_ms = header.began_us / US_PER_MS;
	check_events(path, bytes_after(contents, sizeof(header)), &trace);
	return trace;
}
