// SPDX-License-Identifier: BSD-2-Clause
/* Reading a log's entries, and popping a queue's. */
#include <inttypes.h>
#include <stdlib.h>

#include "reader.h"

int caladan_reader_open(struct caladan_log *log, uint64_t position, struct caladan_reader **opened)
{
	struct caladan_reader *reader;

	if (position > caladan_tail(log) || position % RECORD_ALIGNMENT)
		return fail(EINVAL, "the log has no position %" PRIu64, position);
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_memory();
	reader->log = log;
	reader->position = max(position, log->head);
	reader->ahead = log->capacity;
	*opened = reader;
	return 0;
}

void caladan_reader_close(struct caladan_reader *reader)
{
	while (reader->reading)
		caladan_area_wait(reader->log->area);
	caladan_buffer_free(reader->log->area, reader->window, reader->window_size);
	free(reader);
}

static void move_to(struct caladan_reader *reader, uint64_t position)
{
	reader->position = position;
	reader->saw_begin = reader->saw_end = false;
}

void caladan_reader_seek(struct caladan_reader *reader, uint64_t position)
{
	if (position == reader->position)
		return;
	if (position < reader->window_start || position > reader->window_end + reader->ahead)
		reader->ahead = 0;
	reader->epoch = 0;
	move_to(reader, position);
}

/* Trimmed blocks may be written anew even while they are read, so they are no sign of damage. */
static int overtaken(struct caladan_reader *reader, uint64_t position)
{
	move_to(reader, position);
	return fail(ESTALE, "log \"%s\" has been trimmed past its reader",
		    reader->log->extent.name);
}

static inline int read_from(struct caladan_reader *reader, const uint64_t *head, unsigned int flags,
			    struct caladan_entry *entry)
{
	struct caladan_log *log = reader->log;

	for (;;) {
		uint64_t position = reader->position;
		const struct record *record;
		int error;

		if (position >= log->durable)
			return 0;
		error = caladan_next_record(reader, log->durable, flags, &record);
		if (error == -EAGAIN)
			return error;
		if (position < *head && (error || record_type(record) == RECORD_ENTRY))
			return overtaken(reader, position);
		if (error == -EUCLEAN)
			return fail(EUCLEAN, "log \"%s\" is damaged at position %" PRIu64,
				    log->extent.name, position);
		if (error)
			return error;
		if (record_type(record) == RECORD_ENTRY) {
			*entry = (struct caladan_entry){ record + 1, record_size(record), position,
							 reader->position };
			return 1;
		}
	}
}

int caladan_read(struct caladan_reader *reader, unsigned int flags, struct caladan_entry *entry)
{
	int result = read_from(reader, &reader->log->head, flags, entry);

	if (result > 0)
		trace_note(reader->log, TRACE_READ, entry->position, entry->size);
	return result;
}

int caladan_read_safe(struct caladan_reader *reader, struct caladan_entry *entry)
{
	return read_from(reader, &reader->log->safe_head, CALADAN_NO_WAIT, entry);
}

int caladan_reader_skip_damage(struct caladan_reader *reader)
{
	return caladan_next_commit(reader, block_floor(reader->position) + CALADAN_BLOCK,
				   reader->log->durable, reader->epoch);
}

int caladan_pop(struct caladan_log *log, unsigned int flags, struct caladan_entry *entry,
		caladan_callback *done, void *context)
{
	int result = log->popper ? 0 : caladan_reader_open(log, log->head, &log->popper);

	if (result)
		return result;
	if (log->popper->position < log->head)
		move_to(log->popper, log->head);
	result = caladan_read(log->popper, flags, entry);
	if (result <= 0)
		return result;
	result = caladan_trim(log, entry->next, done, context);
	if (result)
		move_to(log->popper, entry->position);
	return result ?: 1;
}
