// SPDX-License-Identifier: BSD-2-Clause
/* Calls that tell where their time went. A log reads the clock only while one of them waits. */
#include <time.h>

#include "internal.h"

#define NS_PER_S 1000000000ULL

uint64_t caladan_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* By the last commit. What it did before the call began is no part of the call's time. */
static void divide(const struct caladan_log *log, uint64_t start, struct caladan_timing *timing)
{
	uint64_t began = max(start, log->stamps.began), written = max(began, log->stamps.written);
	uint64_t end = max(written, log->stamps.ended);

	timing->queued_ns = began - start;
	timing->device_ns = written - began;
	timing->flush_ns = end - written;
}

static void end_append(void *context, int error)
{
	struct caladan_timing *timing = context;

	timing->own.log->timed_calls--;
	divide(timing->own.log, timing->own.start, timing);
	if (timing->own.done)
		timing->own.done(timing->own.context, error);
}

void caladan_append_timed(struct caladan_log *log, size_t size, caladan_callback *done,
			  void *context, struct caladan_timing *timing)
{
	*timing = (struct caladan_timing){ .own = { log, done, context, caladan_clock() } };
	log->timed_calls++;
	caladan_append(log, size, end_append, timing);
}

int caladan_sync_timed(struct caladan_log *log, struct caladan_timing *timing)
{
	uint64_t start = caladan_clock();
	bool waits = !log_is_idle(log);
	int error;

	log->timed_calls++;
	error = caladan_sync(log);
	log->timed_calls--;
	if (waits) /* also for the anchors of a trim */
		log->stamps.ended = caladan_clock();
	divide(log, start, timing);
	return error;
}

int caladan_read_timed(struct caladan_reader *reader, struct caladan_entry *entry,
		       struct caladan_timing *timing)
{
	uint64_t start = caladan_clock();
	int result = caladan_read(reader, CALADAN_NO_WAIT, entry);

	*timing = (struct caladan_timing){ 0 };
	if (result == -EAGAIN) {
		result = caladan_read(reader, 0, entry);
		timing->device_ns = caladan_clock() - start;
	}
	return result;
}
