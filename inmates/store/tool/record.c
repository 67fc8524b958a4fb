// SPDX-License-Identifier: GPL-2.0-only
/* Records a trace. Whatever ends it after it has begun, what was read by then is kept. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>

#include "pace.h"
#include "tool/tool.h"
#include "tool/trace_file.h"

#define WORTHWHILE_PART (64 * KIB)
#define REST_NS		(5000 * PACE_NS_PER_US)

struct recording {
	const struct server *store;
	struct output output;
	size_t requests, size, max_size;
	bool full;
	char *problem; /* that ended it early */
};

static volatile sig_atomic_t told_to_stop;

static void note_signal(UNUSED int number)
{
	told_to_stop = true;
}

static void keep_records(void *records, struct bytes part)
{
	need_append(records, part);
}

static void begin(struct recording *recording, struct buffer *records)
{
	const struct server *store = recording->store;
	struct trace_header header = { .version = TRACE_VERSION };

	if (server_call_for_number(store, "TRACE START") != TRACE_VERSION ||
	    backup_start(store) != FORMAT_VERSION)
		errx(EXIT_FAILURE, "%s is newer than this cloister-store", store->address);
	backup_receive(store, keep_records, records);
	header.began_us = server_call_for_number(store, "TRACE BEGAN");
	file_put(&recording->output, &header, sizeof(header));
	on_interruption(note_signal);
	warnx("recording every key and value of %s; Ctrl-C ends it", store->address);
}

static void keep_events(struct recording *recording, struct bytes events)
{
	while (events.length && !recording->full) {
		struct trace_event first;
		struct bytes request = trace_take_request(&events, &first);

		if (!request.length)
			errx(EXIT_FAILURE, "%s sent a trace that makes no sense",
			     recording->store->address);
		recording->full = request.length > recording->max_size - recording->size;
		if (recording->full)
			return;
		file_put(&recording->output, request.data, request.length);
		recording->size += request.length;
		recording->requests++;
	}
}

/* Returns whether more may come. */
static bool call(struct recording *recording, const char *command)
{
	redisContext *context = recording->store->context;
	redisReply *reply = redisCommand(context, command);
	bool more = reply && reply->type != REDIS_REPLY_NIL && reply->type != REDIS_REPLY_ERROR;

	if (!reply || reply->type == REDIS_REPLY_ERROR)
		recording->problem = strdup(reply ? reply->str : context->errstr);
	else if (reply->type == REDIS_REPLY_STRING)
		keep_events(recording, bytes_at(reply->str, reply->len));
	freeReplyObject(reply);
	return more && !recording->full;
}

static void read_requests(struct recording *recording, double seconds)
{
	uint64_t start = pace_now();

	while (!told_to_stop && (double)(pace_now() - start) < seconds * PACE_NS_PER_SECOND) {
		size_t before = recording->size;

		if (!call(recording, "TRACE READ"))
			return;
		if (recording->size - before < WORTHWHILE_PART)
			pace_wait(-1, pace_now() + REST_NS);
	}
	if (call(recording, "TRACE STOP"))
		while (call(recording, "TRACE READ"))
			;
}

int record_trace(const struct server *store, const char *path, const struct options *options)
{
	struct recording recording = { .store = store,
				       .output = file_create(path, TRACE_MAGIC),
				       .max_size = options->max_size };
	struct buffer records = {};
	size_t keys;

	begin(&recording, &records);
	read_requests(&recording, options->seconds);
	redisFree(store->context); /* which lets the store free its buffer */
	keys = trace_write_state(&recording.output, buffer_bytes(&records));
	buffer_free(&records);
	file_finish(&recording.output);
	printf("recorded %zu requests, after a starting state of %zu keys\n", recording.requests,
	       keys);
	if (recording.full)
		warnx("the trace ends where it reached --max-size");
	if (recording.problem)
		errx(EXIT_FAILURE, "the trace is usable, but ends early: %s: %s", store->address,
		     printable(recording.problem));
	return EXIT_SUCCESS;
}
