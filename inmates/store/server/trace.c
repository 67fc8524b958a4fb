// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace begins at the moment when its reader's backup ends, so that the backup is its starting
 * state. Its buffer is taken whole beforehand: if the reader falls behind, the trace ends, and no
 * other client waits or is dropped for it.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "log/journal.h"
#include "server/trace.h"

#define BUFFER_SIZE MIN(memory.buffer_limit / 4, 64 * MIB)
#define PART_SIZE   (BUFFER_SIZE / 8)

bool tracing;

static struct trace {
	const struct client *reader;
	struct buffer events;
	size_t unfinished; /* bytes at their end, of the EXEC under way */
	uint64_t began_us; /* by the loop's clock, which nobody sets */
	int64_t began_date_us;
	const char *error;
} trace;

void trace_begin(const struct client *client)
{
	if (client != trace.reader || trace.began_date_us || trace.error)
		return;
	trace.began_us = net_now_us();
	trace.began_date_us = clock_us();
	tracing = true;
}

void trace_cut(const char *error)
{
	if (tracing)
		trace.error = error;
	tracing = false;
}

void trace_abandon(const struct client *client)
{
	if (client != trace.reader)
		return;
	buffer_free(&trace.events);
	trace = (struct trace){};
	tracing = false;
}

static bool make_room(size_t size)
{
	struct buffer *events = &trace.events;
	size_t length = buffer_length(events);

	if (events->capacity - events->end < size && events->start > length / 4) {
		memmove(events->data, events->data + events->start, length);
		events->start = 0;
		events->end = length;
	}
	return events->capacity - events->end >= size;
}

static void put(const struct call *call, struct trace_event event)
{
	size_t text_size = request_size(call->arguments, call->count);
	size_t size = sizeof(event) + text_size;
	char *end;

	if (!make_room(size)) {
		trace.events.end -= trace.unfinished;
		trace_cut(size > BUFFER_SIZE ? "OOM a request was larger than the trace's buffer"
					     : "OOM requests came faster than the trace was read");
		return;
	}
	event.size = text_size;
	end = mempcpy(trace.events.data + trace.events.end, &event, sizeof(event));
	request_write(end, call->arguments, call->count);
	trace.events.end += size;
	trace.unfinished += reply.nested ? size : 0;
}

OUT_OF_LINE void trace_run(const struct call *call)
{
	struct trace_event event = {
		.time_us = net_now_us() - trace.began_us,
		.client = call->client->id,
		.database = call->client->database,
		.flags = (reply.nested ? TRACE_NESTED : 0) | (trace.unfinished ? TRACE_JOINED : 0),
	};
	size_t mark = reply_mark();

	call->command->run(call);
	if (mark < reply.text.end && reply.text.data[mark] == '-')
		event.flags |= TRACE_FAILED;
	/* A request that blocks is run again, and recorded when it is served. */
	if (tracing && trace_takes(call->command) && !call->client->blocked)
		put(call, event);
	if (!reply.nested)
		trace.unfinished = 0;
}

static void start(const struct call *call)
{
	if (trace.reader) {
		reply_error("BUSY a trace is being recorded already");
	} else if (!buffer_reserve(&trace.events, BUFFER_SIZE)) {
		reply_error("OOM no memory is left for a trace");
	} else {
		trace.reader = call->client;
		reply_integer(TRACE_VERSION);
	}
}

/* It never ends inside an EXEC, so whatever has been read is a trace. */
static struct bytes next_part(void)
{
	struct bytes all = buffer_bytes(&trace.events);
	struct trace_event event;
	size_t length = 0;

	for (; length < all.length; length += sizeof(event) + event.size) {
		memcpy(&event, all.data + length, sizeof(event));
		if (length >= PART_SIZE && !(event.flags & TRACE_JOINED))
			break;
	}
	return bytes_at(all.data, length);
}

static void read_part(void)
{
	struct bytes part = next_part();

	journal_note_read_all();
	if (part.length || tracing)
		reply_bulk(part);
	else if (trace.error)
		reply_error(trace.error);
	else
		reply_null();
	if (reply.overflowed)
		trace_cut("OOM no memory was left to send the trace");
	trace.events.start += part.length;
	if (!buffer_length(&trace.events))
		buffer_clear(&trace.events, SIZE_MAX);
}

static void stop(void)
{
	trace_cut(NULL);
	reply_ok();
}

static void run(const struct call *call)
{
	struct bytes verb = call->arguments[1];

	if (call->client->transaction.open)
		reply_error("ERR Command not allowed inside a transaction");
	else if (is_word(verb, "start"))
		start(call);
	else if (call->client != trace.reader || !trace.began_date_us)
		reply_error("ERR this connection has no trace under way");
	else if (is_word(verb, "began"))
		reply_integer(trace.began_date_us);
	else if (is_word(verb, "read"))
		read_part();
	else if (is_word(verb, "stop"))
		stop();
	else
		refuse_subcommand(call, "TRACE");
}

const struct command trace_commands[] = {
	{ "trace", run, 2, NOT_QUEUED, 0 },
	{},
};
