// SPDX-License-Identifier: GPL-2.0-only
/* Plays one log's events. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../lib/internal.h"
#include "stand_in.h"

#define READERS	     4 /* a trace does not say which of a program's readers read */
#define FIRST_PLACES 64
#define NOISE_SIZE   (1 << 20)
#define SUFFIX_SIZE  sizeof(".255")

struct place {
	uint64_t recorded, position, appended_at;
};

/* Entries are numbered from 0 in the order of their appends. */
struct stand_in {
	struct caladan_area *area;
	struct caladan_log *log; /* NULL while it is closed */
	const struct trace_log *about;
	char name[CALADAN_NAME_SIZE];
	struct tally *tally;
	uint64_t counted_commits;

	struct place *places;
	uint64_t base, capacity; /* the number of places[0], and how many fit */
	uint64_t head, durable, end;

	struct cursor {
		struct caladan_reader *reader;
		uint64_t next;
	} cursors[READERS];
	unsigned int last_taken;
};

void stand_in_name(const struct trace_log *about, unsigned int copy, char name[CALADAN_NAME_SIZE])
{
	memcpy(name, about->name, CALADAN_NAME_SIZE);
	if (copy)
		snprintf(name + min(strlen(about->name), CALADAN_NAME_SIZE - SUFFIX_SIZE),
			 SUFFIX_SIZE, ".%u", (uint8_t)(copy + 1));
}

struct stand_in *stand_in_create(struct caladan_area *area, const struct trace_log *about,
				 unsigned int copy, struct tally *tally)
{
	struct stand_in *stand_in = malloc(sizeof(*stand_in));

	if (!stand_in)
		return NULL;
	*stand_in = (struct stand_in){ .area = area, .about = about, .tally = tally };
	stand_in_name(about, copy, stand_in->name);
	return stand_in;
}

static struct place *place_of(const struct stand_in *stand_in, uint64_t number)
{
	return &stand_in->places[number - stand_in->base];
}

/* The first untrimmed entry that was recorded there or later, or else the end. */
static uint64_t number_from(const struct stand_in *stand_in, uint64_t recorded)
{
	uint64_t low = stand_in->head, high = stand_in->end;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (place_of(stand_in, middle)->recorded < recorded)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int make_place(struct stand_in *stand_in)
{
	uint64_t first = min(stand_in->head, stand_in->durable), count = stand_in->end - first;
	uint64_t capacity = max(2 * count, FIRST_PLACES);
	struct place *places;

	if (stand_in->end - stand_in->base < stand_in->capacity)
		return 0;
	places = reallocarray(NULL, capacity, sizeof(*places));
	if (!places)
		return fail_memory();
	if (count)
		memcpy(places, place_of(stand_in, first), count * sizeof(*places));
	free(stand_in->places);
	stand_in->places = places;
	stand_in->base = first;
	stand_in->capacity = capacity;
	return 0;
}

static int wait_for(struct stand_in *stand_in, uint64_t end)
{
	while (stand_in->durable < end && !stand_in->log->error)
		caladan_area_wait(stand_in->area);
	return stand_in->log->error ? caladan_log_failure(stand_in->log) : 0;
}

static int trim_before(struct stand_in *stand_in, uint64_t number)
{
	stand_in->head = number;
	return caladan_trim(stand_in->log,
			    number < stand_in->end ? place_of(stand_in, number)->position
						   : caladan_tail(stand_in->log),
			    NULL, NULL);
}

/* Smaller commits waste more of their blocks, so a log may fill up where the recorded one did not.
 */
static int create_entry(struct stand_in *stand_in, size_t size, void **data)
{
	struct caladan_log *log = stand_in->log;
	int error;

	while ((error = caladan_entry_create(log, size, 0, data)) == -EAGAIN)
		caladan_area_wait(stand_in->area);
	if (error == -ENOSPC)
		error = caladan_sync(log) ?: caladan_entry_create(log, size, 0, data);
	while (error == -ENOSPC && log->head < caladan_tail(log)) {
		stand_in->tally->extra_trims++;
		error = trim_before(stand_in, (stand_in->head + stand_in->end + 1) / 2);
		error = error ?: caladan_sync(log) ?: caladan_entry_create(log, size, 0, data);
	}
	return error;
}

/* A disk that compresses would make light of zeroes. */
static void fill(uint8_t *data, size_t size)
{
	static uint8_t noise[NOISE_SIZE];
	static size_t next = SIZE_MAX;

	if (next == SIZE_MAX) {
		arc4random_buf(noise, sizeof(noise));
		next = 0;
	}
	for (size_t part; size; size -= part, next = (next + part) % NOISE_SIZE) {
		part = min(size, NOISE_SIZE - next);
		data = mempcpy(data, noise + next, part);
	}
}

static void on_durable(void *context, int error)
{
	struct stand_in *stand_in = context;
	const struct place *place = place_of(stand_in, stand_in->durable++);

	if (!error)
		histogram_add(&stand_in->tally->appends, pace_now() - place->appended_at);
}

static int append(struct stand_in *stand_in, const struct trace_event *event)
{
	uint64_t start = pace_now();
	void *data;
	int error = make_place(stand_in) ?: create_entry(stand_in, event->size, &data);

	if (error)
		return error;
	fill(data, event->size);
	*place_of(stand_in, stand_in->end++) =
		(struct place){ event->position, caladan_tail(stand_in->log), start };
	caladan_append(stand_in->log, event->size, on_durable, stand_in);
	stand_in->tally->bytes += event->size;
	return 0;
}

static int find_cursor(struct stand_in *stand_in, uint64_t number, struct cursor **found)
{
	uint64_t position = place_of(stand_in, number)->position;

	/* One that a trim has overtaken is moved, even if only past a commit's framing. */
	for (*found = stand_in->cursors; *found < stand_in->cursors + READERS; ++*found) {
		if (!(*found)->reader || (*found)->next != number)
			continue;
		if (number == stand_in->head)
			caladan_reader_seek((*found)->reader, position);
		return 0;
	}
	*found = &stand_in->cursors[stand_in->last_taken++ % READERS];
	if (!(*found)->reader)
		return caladan_reader_open(stand_in->log, position, &(*found)->reader);
	caladan_reader_seek((*found)->reader, position);
	return 0;
}

static int read_entry(struct stand_in *stand_in, uint64_t recorded)
{
	uint64_t number = number_from(stand_in, recorded), start;
	struct caladan_entry entry;
	struct cursor *cursor;
	int result;

	if (number == stand_in->end || place_of(stand_in, number)->recorded != recorded)
		return 0; /* an extra trim has taken it */
	result = wait_for(stand_in, number + 1) ?: find_cursor(stand_in, number, &cursor);
	if (result)
		return result;
	start = pace_now();
	result = caladan_read(cursor->reader, 0, &entry);
	histogram_add(&stand_in->tally->reads, pace_now() - start);
	cursor->next = number + 1;
	return result < 0 ? result : 0;
}

static void close_readers(struct stand_in *stand_in)
{
	for (unsigned int i = 0; i < READERS; i++)
		if (stand_in->cursors[i].reader)
			caladan_reader_close(stand_in->cursors[i].reader);
	memset(stand_in->cursors, 0, sizeof(stand_in->cursors));
}

static int drop_from(struct stand_in *stand_in, uint64_t recorded)
{
	uint64_t number = number_from(stand_in, recorded);
	int error;

	if (number == stand_in->end)
		return 0;
	close_readers(stand_in);
	error = caladan_drop_from(stand_in->log, place_of(stand_in, number)->position);
	if (!error)
		stand_in->durable = stand_in->end = number;
	return error;
}

/* The recorded log may have lost its end to a failed write. */
static int open_log(struct stand_in *stand_in, const struct trace_event *event)
{
	const struct caladan_options options = { CALADAN_CREATE, stand_in->about->kind,
						 stand_in->about->size, event->size };

	stand_in->counted_commits = 0;
	return caladan_log_open(stand_in->area, stand_in->name, &options, &stand_in->log)
		       ?: drop_from(stand_in, event->position);
}

int stand_in_settle(struct stand_in *stand_in)
{
	int error;

	if (!stand_in->log)
		return 0;
	error = caladan_sync(stand_in->log);
	stand_in->tally->commits += stand_in->log->commits - stand_in->counted_commits;
	stand_in->counted_commits = stand_in->log->commits;
	return error;
}

static int close_log(struct stand_in *stand_in)
{
	int error = stand_in_settle(stand_in);

	close_readers(stand_in);
	if (stand_in->log)
		error = caladan_log_close(stand_in->log) ?: error;
	stand_in->log = NULL;
	return error;
}

int stand_in_play(struct stand_in *stand_in, const struct trace_event *event)
{
	switch (event->type) {
	case TRACE_CREATE:
	case TRACE_OPEN:
		return open_log(stand_in, event);
	case TRACE_CLOSE:
		return close_log(stand_in);
	case TRACE_REMOVE:
		return caladan_log_remove(stand_in->area, stand_in->name);
	case TRACE_APPEND:
		return append(stand_in, event);
	case TRACE_READ:
		return read_entry(stand_in, event->position);
	case TRACE_TRIM:
		return trim_before(stand_in, number_from(stand_in, event->position));
	case TRACE_DROP:
		return drop_from(stand_in, event->position);
	case TRACE_SYNC:
		return caladan_sync(stand_in->log);
	default:
		return wait_for(stand_in, number_from(stand_in, event->position));
	}
}

int stand_in_destroy(struct stand_in *stand_in)
{
	int error = close_log(stand_in);

	free(stand_in->places);
	free(stand_in);
	return error;
}
