// SPDX-License-Identifier: GPL-2.0-only
/* Reads a trace, which may have come from anyone: first its checksums, then its sense. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../lib/checksum.h"
#include "../lib/internal.h"
#include "../replay/pace.h"
#include "trace_file.h"

#define LARGEST_AREA (1ULL << 55) /* so that no sum over logs or copies overflows */

struct survey {
	struct known_log {
		const struct trace_log *about; /* NULL if there is none of this number */
		uint64_t buffer_size;	       /* 0 while it is closed */
	} logs[CALADAN_MAX_LOGS];
	unsigned int count;
	uint64_t bytes, all_bytes, area_size;
};

static int map(const char *path, const struct trace_header **header, size_t *size)
{
	int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), error = 0;
	struct stat status;

	if (file < 0)
		return fail(errno, "%m");
	if (fstat(file, &status) || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size < sizeof(**header)) {
		error = fail(EMEDIUMTYPE, "this is no trace of Caladan's");
	} else {
		*size = status.st_size;
		*header = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
		if (*header == MAP_FAILED)
			error = fail(errno, "cannot read it: %m");
	}
	close(file);
	return error;
}

static int find_end(const struct trace_header *header, size_t size, bool partial,
		    struct trace_file *trace)
{
	const struct trace_event *event = trace->first, *end = event + size / sizeof(*event) - 1;
	const char *summed = (const char *)header;
	uint32_t sum = CRC_START;

	for (trace->end = event; event < end; event = trace_next(event)) {
		if (event->type != TRACE_CHECK && event->type != TRACE_END)
			continue;
		sum = crc_add(sum, summed, (const char *)event - summed);
		summed = (const char *)event;
		if (event->size != ~sum ||
		    (event->type == TRACE_END && (event + 1 != end || size % sizeof(*event))))
			return fail(EUCLEAN, "the trace is damaged");
		trace->end = event;
		if (event->type == TRACE_END)
			return 0;
	}
	return partial ? 0
		       : fail(EUCLEAN,
			      "the trace is cut short; --partial replays what is whole of it");
}

static bool create(struct survey *survey, struct known_log *log, const struct trace_log *about)
{
	if (log->about || !caladan_log_name_is_valid(about->name) || about->kind > CALADAN_QUEUE ||
	    about->size < MIN_LOG_SIZE || about->size % CALADAN_BLOCK ||
	    about->size > survey->area_size - survey->bytes)
		return false;
	for (size_t i = 0; i < CALADAN_MAX_LOGS; i++)
		if (survey->logs[i].about && !strcmp(survey->logs[i].about->name, about->name))
			return false;
	log->about = about;
	survey->count++;
	survey->bytes += about->size;
	survey->all_bytes = min(survey->all_bytes + about->size, survey->area_size);
	return true;
}

static bool follow(struct survey *survey, const struct trace_event *event)
{
	struct known_log *log = &survey->logs[event->log];

	if (event->type == TRACE_CREATE && !create(survey, log, trace_log_of(event)))
		return false;
	if (!log->about)
		return false;
	switch (event->type) {
	case TRACE_CREATE:
	case TRACE_OPEN:
		if (log->buffer_size || event->size < CALADAN_BLOCK)
			return false;
		log->buffer_size = min(event->size, log->about->size - 2 * CALADAN_BLOCK);
		return true;
	case TRACE_REMOVE:
		survey->count--;
		survey->bytes -= log->about->size;
		log->about = NULL;
		return !log->buffer_size;
	case TRACE_CLOSE:
		if (!log->buffer_size)
			return false;
		log->buffer_size = 0;
		return true;
	case TRACE_APPEND:
		return event->size <= CALADAN_MAX_ENTRY &&
		       CALADAN_ENTRY_SPACE(event->size) + COMMIT_FRAME <= log->buffer_size;
	default:
		return log->buffer_size;
	}
}

static bool makes_sense(struct survey *survey, const struct trace_event *event,
			struct trace_file *trace)
{
	if (!event->type || event->type >= TRACE_TYPES || event->log >= CALADAN_MAX_LOGS ||
	    event->time < trace->length_ns || event->time > (trace->begin ? PACE_LONGEST_NS : 0))
		return false;
	trace->length_ns = event->time;
	if (event->type != TRACE_BEGIN)
		return follow(survey, event);
	trace->begin = trace->begin ?: event;
	return trace->begin == event;
}

static int check_events(uint64_t area_size, struct trace_file *trace)
{
	struct survey survey = { .area_size = min(area_size, LARGEST_AREA) };

	for (const struct trace_event *event = trace->first; event < trace->end;
	     event = trace_next(event)) {
		if (event->type != TRACE_CHECK && !makes_sense(&survey, event, trace))
			return fail(EUCLEAN, "the trace makes no sense at byte %zu",
				    (event - trace->first + 1) * sizeof(*event));
		trace->most_logs = max(trace->most_logs, survey.count);
		trace->most_bytes = max(trace->most_bytes, survey.bytes);
	}
	trace->area_size = max(survey.all_bytes, MIN_LOG_SIZE) + LOGS_START + LABEL_SIZE;
	return trace->begin ? 0 : fail(EUCLEAN, "the trace ends inside its starting state");
}

int trace_open(const char *path, bool partial, struct trace_file *trace)
{
	const struct trace_header *header = MAP_FAILED;
	size_t size = 0;
	int error = map(path, &header, &size);

	if (header == MAP_FAILED)
		return error;
	if (memcmp(header->magic, TRACE_MAGIC, sizeof(header->magic)) != 0)
		return fail(EMEDIUMTYPE, "this is no trace of Caladan's");
	if (header->version != TRACE_VERSION)
		return fail(EPROTONOSUPPORT,
			    "the trace has format %u, and this Caladan reads format %d",
			    header->version, TRACE_VERSION);
	*trace = (struct trace_file){ .first = (const struct trace_event *)(header + 1) };
	return find_end(header, size, partial, trace) ?: check_events(header->area_size, trace);
}
