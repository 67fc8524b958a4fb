// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays a trace on an area, from one thread as a program would. It polls only where the recorded
 * program did, so what that put into one commit stays in one.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "../lib/internal.h"
#include "command.h"
#include "stand_in.h"

#define SHORTEST_SLEEP_NS (20 * PACE_NS_PER_US) /* a shorter one would take far longer */

struct replay {
	const struct job *job;
	struct trace_file trace;
	struct caladan_area *area;
	struct pace pace;
	struct tally tally;
	struct stand_in *logs[CALADAN_MAX_LOGS][CALADAN_MAX_LOGS]; /* by number and copy */
};

static int check_area(const struct replay *replay, const struct caladan_area *area)
{
	uint64_t needed = replay->trace.most_bytes * replay->job->copies + LOGS_START + LABEL_SIZE;

	if (area->label->count && !replay->job->replace)
		return fail(EEXIST, "the area has logs; give --replace to remove them all");
	if (area->device->size < needed)
		return fail(ENOSPC, "the replay needs %" PRIu64 " bytes, and the area has %" PRIu64,
			    needed, area->device->size);
	return 0;
}

/* The logs that exist at some point of a replay. There is room for all their copies. */
struct roll {
	struct {
		unsigned int log;
		char name[CALADAN_NAME_SIZE];
	} entries[CALADAN_MAX_LOGS];
	unsigned int count;
};

static int enrol(struct roll *roll, const struct trace_event *event, unsigned int copy)
{
	char *name = roll->entries[roll->count].name;

	stand_in_name(trace_log_of(event), copy, name);
	for (unsigned int i = 0; i < roll->count; i++)
		if (!strcmp(roll->entries[i].name, name))
			return fail(EEXIST, "with --copies, two logs would be named \"%s\"", name);
	roll->entries[roll->count++].log = event->log;
	return 0;
}

static int check_names(const struct trace_file *trace, unsigned int copies)
{
	struct roll roll = { .count = 0 };
	int error = 0;

	for (const struct trace_event *event = trace->first; event < trace->end;
	     event = trace_next(event)) {
		for (unsigned int i = roll.count; event->type == TRACE_REMOVE && i--;)
			if (roll.entries[i].log == event->log)
				roll.entries[i] = roll.entries[--roll.count];
		for (unsigned int copy = 0; event->type == TRACE_CREATE && copy < copies; copy++)
			error = error ?: enrol(&roll, event, copy);
	}
	return error;
}

/* It looks first without writing, since opening an area renews its label. */
static int open_area(struct replay *replay)
{
	const struct job *job = replay->job;
	struct caladan_listing listing;
	struct caladan_area *area;
	int error;

	if (replay->trace.most_logs * job->copies > CALADAN_MAX_LOGS)
		return fail(EINVAL, "%u copies of %u logs are more than the %d of an area",
			    job->copies, replay->trace.most_logs, CALADAN_MAX_LOGS);
	error = check_names(&replay->trace, job->copies);
	if (!error && !caladan_open(job->path, CALADAN_READ_ONLY, 0, &area)) {
		error = check_area(replay, area);
		caladan_close(area);
	}
	error = error
			?: caladan_open(job->path, CALADAN_CREATE,
					replay->trace.area_size * job->copies, &replay->area);
	error = error ?: check_area(replay, replay->area);
	while (!error && caladan_list(replay->area, 0, &listing))
		error = caladan_log_remove(replay->area, listing.name);
	return error;
}

static int play_copy(struct replay *replay, const struct trace_event *event, unsigned int copy)
{
	struct stand_in **log = &replay->logs[event->log][copy];
	int error;

	if (event->type == TRACE_CREATE)
		*log = stand_in_create(replay->area, trace_log_of(event), copy, &replay->tally);
	if (!*log)
		return fail_memory();
	error = stand_in_play(*log, event);
	if (event->type == TRACE_REMOVE) {
		stand_in_destroy(*log);
		*log = NULL;
	}
	return error;
}

static int play(struct replay *replay, const struct trace_event *event)
{
	int error = 0;

	/* So that the copies' commits are under way together. */
	if (event->type == TRACE_SYNC && replay->job->copies > 1)
		caladan_poll(replay->area);
	for (unsigned int copy = 0; copy < replay->job->copies && !error; copy++)
		error = play_copy(replay, event, copy);
	return error;
}

static int for_each_log(struct replay *replay, int (*step)(struct stand_in *log))
{
	int error = 0;

	for (unsigned int number = 0; number < CALADAN_MAX_LOGS; number++)
		for (unsigned int copy = 0; copy < replay->job->copies; copy++)
			if (replay->logs[number][copy])
				error = step(replay->logs[number][copy]) ?: error;
	return error;
}

static int build_state(struct replay *replay)
{
	int error = 0;

	for (const struct trace_event *event = replay->trace.first;
	     event < replay->trace.begin && !error; event = trace_next(event))
		if (event->type != TRACE_CHECK)
			error = play(replay, event);
	error = error ?: for_each_log(replay, stand_in_settle);
	memset(&replay->tally, 0, sizeof(replay->tally));
	return error;
}

static void wait_until_due(struct replay *replay, const struct trace_event *event)
{
	uint64_t due = pace_due(&replay->pace, event->time), now;
	struct caladan_area *area = replay->area;

	do {
		bool polls = !event->unpolled, progress = polls && caladan_poll(area);

		now = pace_now();
		if (now + SHORTEST_SLEEP_NS < due && !progress &&
		    (!polls || caladan_may_sleep(area)))
			pace_wait(polls ? caladan_descriptor(area) : -1,
				  min(due, now + PACE_NS_PER_SECOND));
	} while (now < due);
	histogram_add(&replay->tally.lag, now - due);
}

static int play_calls(struct replay *replay)
{
	int error = 0;

	replay->pace = pace_start(replay->job->speed);
	for (const struct trace_event *event = trace_next(replay->trace.begin);
	     event < replay->trace.end && !error; event = trace_next(event)) {
		bool only_waits = event->type == TRACE_DURABLE || event->type == TRACE_SYNC;

		if (event->type == TRACE_CHECK || (only_waits && replay->job->unordered))
			continue;
		if (event->type != TRACE_DURABLE) {
			wait_until_due(replay, event);
			replay->tally.calls += replay->job->copies;
		}
		error = play(replay, event);
	}
	return error ?: for_each_log(replay, stand_in_settle);
}

static json_object *make_report(const struct replay *replay)
{
	const struct tally *tally = &replay->tally;
	json_object *report =
		report_start(&replay->pace, "calls", tally->calls, replay->trace.length_ns);

	report_count(report, "appended_bytes", tally->bytes);
	report_count(report, "commits", tally->commits);
	report_count(report, "extra_trims", tally->extra_trims);
	report_times(report, "append_us", &tally->appends);
	report_times(report, "read_us", &tally->reads);
	if (!isinf(replay->job->speed))
		report_times(report, "lag_us", &tally->lag);
	return report;
}

bool replay_trace(const struct job *job, const char *trace_path)
{
	static struct replay replay;
	bool done;

	replay.job = job;
	if (trace_open(trace_path, job->partial, &replay.trace))
		return complain(&(struct job){ .path = trace_path });
	if (open_area(&replay) || build_state(&replay) || play_calls(&replay))
		done = complain(job);
	else
		done = report_print(make_report(&replay), job->json);
	if (for_each_log(&replay, stand_in_destroy) && done)
		done = complain(job);
	if (replay.area)
		caladan_close(replay.area);
	return done;
}
