// SPDX-License-Identifier: BSD-2-Clause
/*
 * Gathers events, and writes them out when the buffer is full or a second old. Each write ends in a
 * checksum, so the trace of a program that was killed is good up to there. The starting state is
 * written as the calls that would make it.
 */
#include <caladan/trace.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../lib/checksum.h"
#include "../lib/internal.h"

#define BUFFER_SIZE	   (64 << 10)
#define LONGEST_STEP	   (2 * sizeof(struct trace_event) + sizeof(struct trace_log))
#define WRITE_EVERY_NS	   1000000000ULL
#define STATE_BUFFER_SIZE  (1 << 20)
#define MOST_EARLIER_FILES 1000
#define MIB_BITS	   20

struct recorder {
	struct tracer tracer;
	int file, error;
	bool ended;
	uint64_t began, written_at; /* `began` is 0 during the starting state */
	uint64_t room;		    /* that is left in the file */
	uint32_t checksum;
	uint64_t offsets[CALADAN_MAX_LOGS]; /* of the logs, by their numbers; 0 is free */
	size_t length;
	uint8_t buffer[BUFFER_SIZE];
};

static struct recorder *recorder_of(struct tracer *tracer)
{
	return container_of(tracer, struct recorder, tracer);
}

static void put(struct recorder *recorder, const void *data, size_t size)
{
	memcpy(recorder->buffer + recorder->length, data, size);
	recorder->length += size;
	recorder->room -= min(recorder->room, size);
	recorder->checksum = crc_add(recorder->checksum, data, size);
}

static void write_out(struct recorder *recorder, enum trace_type type)
{
	int callers_errno = errno;

	if (recorder->ended)
		return;
	put(recorder, &(struct trace_event){ .size = ~recorder->checksum, .type = type },
	    sizeof(struct trace_event));
	for (size_t done = 0; done < recorder->length && !recorder->error;) {
		ssize_t written =
			write(recorder->file, recorder->buffer + done, recorder->length - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			recorder->error = written ? errno : EIO;
	}
	recorder->length = 0;
	recorder->written_at = caladan_clock();
	recorder->ended = recorder->error || type == TRACE_END;
	errno = callers_errno;
}

static void add(struct recorder *recorder, struct trace_event event, const struct trace_log *log)
{
	uint64_t now;

	if (recorder->ended)
		return;
	now = recorder->began ? caladan_clock() : 0;
	event.time = now - recorder->began;
	put(recorder, &event, sizeof(event));
	if (log)
		put(recorder, log, sizeof(*log));
	if (recorder->room < LONGEST_STEP)
		write_out(recorder, TRACE_END);
	else if (BUFFER_SIZE - recorder->length < LONGEST_STEP ||
		 now > recorder->written_at + WRITE_EVERY_NS)
		write_out(recorder, TRACE_CHECK);
}

/* CALADAN_MAX_LOGS if there is none. */
static unsigned int number_at(const struct recorder *recorder, uint64_t offset)
{
	unsigned int number = 0;

	while (number < CALADAN_MAX_LOGS && recorder->offsets[number] != offset)
		number++;
	return number;
}

static void add_opening(struct recorder *recorder, struct caladan_log *log,
			struct trace_event event)
{
	struct trace_log about = { .size = log->extent.size, .kind = log->extent.kind };
	bool is_new = number_at(recorder, log->extent.offset) == CALADAN_MAX_LOGS;

	event.log = log->trace_number = number_at(recorder, is_new ? 0 : log->extent.offset);
	event.type = is_new ? TRACE_CREATE : TRACE_OPEN;
	recorder->offsets[event.log] = log->extent.offset;
	memcpy(about.name, log->extent.name, strlen(log->extent.name));
	add(recorder, event, is_new ? &about : NULL);
}

static void note(struct tracer *tracer, struct caladan_log *log, enum trace_type type,
		 uint64_t position, uint64_t size)
{
	struct trace_event event = { .position = position,
				     .size = size,
				     .type = type,
				     .log = log->trace_number,
				     .unpolled = log->area->work_waits };

	if (type == TRACE_OPEN)
		add_opening(recorder_of(tracer), log, event);
	else
		add(recorder_of(tracer), event, NULL);
}

static void note_removal(struct tracer *tracer, const struct extent *extent)
{
	struct recorder *recorder = recorder_of(tracer);
	unsigned int number = number_at(recorder, extent->offset);

	/* Only a label that could not be written leaves a log unknown, and then none is removed. */
	recorder->offsets[number] = 0;
	add(recorder, (struct trace_event){ .type = TRACE_REMOVE, .log = number }, NULL);
}

static void flush(struct tracer *tracer)
{
	if (recorder_of(tracer)->length)
		write_out(recorder_of(tracer), TRACE_CHECK);
}

static int add_entries(struct recorder *recorder, struct caladan_log *log)
{
	struct caladan_reader *reader;
	struct caladan_entry entry;
	int result = caladan_reader_open(log, 0, &reader);

	if (result)
		return result;
	note(&recorder->tracer, log, TRACE_OPEN, log->head,
	     max(log->anchored.largest, STATE_BUFFER_SIZE));
	while (!recorder->ended && (result = caladan_read(reader, 0, &entry))) {
		if (result > 0)
			note(&recorder->tracer, log, TRACE_APPEND, entry.position, entry.size);
		else if (result != -EUCLEAN || (result = caladan_reader_skip_damage(reader)))
			break;
	}
	note(&recorder->tracer, log, TRACE_CLOSE, 0, 0);
	caladan_reader_close(reader);
	return result < 0 ? result : 0;
}

static int add_log(struct recorder *recorder, struct caladan_area *area,
		   const struct extent *extent)
{
	struct caladan_log *log = area->logs;
	int error;

	while (log && log->extent.offset != extent->offset)
		log = log->next;
	if (log) {
		error = caladan_sync(log) ?: add_entries(recorder, log);
		if (!error)
			note(&recorder->tracer, log, TRACE_OPEN, caladan_tail(log),
			     log->buffer_size);
		return error;
	}
	error = caladan_log_peek(area, extent->name, &log);
	if (error)
		return error;
	error = add_entries(recorder, log);
	caladan_log_free(log);
	return error;
}

static int write_failure(const struct recorder *recorder)
{
	return fail(recorder->error, "cannot write the trace: %s", strerror(recorder->error));
}

static int add_state(struct recorder *recorder, struct caladan_area *area)
{
	const struct trace_header header = { TRACE_MAGIC, TRACE_VERSION, 0, area->label->size };
	int error = 0;

	put(recorder, &header, sizeof(header));
	for (unsigned int i = 0; i < area->label->count && !error; i++)
		error = add_log(recorder, area, &area->label->extents[i]);
	if (error)
		return error;
	add(recorder, (struct trace_event){ .type = TRACE_BEGIN }, NULL);
	flush(&recorder->tracer);
	if (recorder->error)
		return write_failure(recorder);
	if (recorder->ended)
		return fail(EFBIG, "the trace's limit is too small for its starting state");
	recorder->began = caladan_clock();
	return 0;
}

int caladan_trace_start(struct caladan_area *area, const char *path, uint64_t limit)
{
	struct recorder *recorder;
	int file, error;

	if (area->tracer)
		return fail(EBUSY, "the area is being traced already");
	file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file < 0)
		return fail(errno, "cannot create the trace %s: %m", path);
	recorder = calloc(1, sizeof(*recorder));
	if (recorder) {
		recorder->tracer = (struct tracer){ note, note_removal, flush, caladan_trace_stop };
		recorder->file = file;
		recorder->room = limit;
		recorder->checksum = CRC_START;
	}
	error = recorder ? add_state(recorder, area) : fail_memory();
	if (!error) {
		area->tracer = &recorder->tracer;
		return 0;
	}
	unlink(path);
	close(file);
	free(recorder);
	return error;
}

int caladan_trace_stop(struct caladan_area *area)
{
	struct recorder *recorder;
	int error;

	if (!area->tracer)
		return fail(EINVAL, "the area is not being traced");
	recorder = recorder_of(area->tracer);
	area->tracer = NULL;
	write_out(recorder, TRACE_END);
	if (close(recorder->file) && !recorder->error)
		recorder->error = errno;
	error = recorder->error ? write_failure(recorder) : 0;
	free(recorder);
	return error;
}

/* A program that restarts, or opens several areas, gets PATH.1, PATH.2 and so on. */
int caladan_trace_if_asked(struct caladan_area *area)
{
	const char *path = secure_getenv("CALADAN_TRACE"),
		   *mib = secure_getenv("CALADAN_TRACE_MIB");
	uint64_t limit = CALADAN_TRACE_LIMIT;
	char numbered[PATH_MAX], *end;
	int error;

	if (!path || !*path)
		return 0;
	if (mib) {
		limit = strtoull(mib, &end, 10);
		if (*end || !limit || limit > UINT32_MAX)
			return fail(EINVAL, "CALADAN_TRACE_MIB is not a number above 0");
		limit <<= MIB_BITS;
	}
	error = caladan_trace_start(area, path, limit);
	for (int number = 1; error == -EEXIST && number < MOST_EARLIER_FILES; number++) {
		snprintf(numbered, sizeof(numbered), "%s.%d", path, number);
		error = caladan_trace_start(area, numbered, limit);
	}
	return error;
}
