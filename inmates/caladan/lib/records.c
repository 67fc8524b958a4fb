// SPDX-License-Identifier: BSD-2-Clause
/* Reads records from the ring and checks them. Nothing on the disk is trusted before that. */
#include "checksum.h"
#include "reader.h"

#define WINDOW_SIZE (1 << 20)

static void end_read(struct caladan_request *request, int error)
{
	struct caladan_reader *reader = container_of(request, struct caladan_reader, request);

	reader->log->area->requests--;
	reader->reading = false;
	reader->error = error;
	if (error)
		reader->suspect_end = max(reader->suspect_end, reader->window_end + request->size);
	else
		reader->window_end += request->size;
}

/* Makes the window start at the reader's block, with room up to `wanted`. */
static int slide_window(struct caladan_reader *reader, uint64_t wanted)
{
	struct caladan_area *area = reader->log->area;
	uint64_t start = block_floor(reader->position), kept = 0;
	size_t size = max(block_ceiling(wanted) - start, min(WINDOW_SIZE, reader->log->capacity));
	uint8_t *window = reader->window;

	if (size > reader->window_size) {
		window = caladan_buffer_allocate(area, size);
		if (!window)
			return fail_memory();
	}
	if (start >= reader->window_start && start < reader->window_end) {
		kept = reader->window_end - start;
		memmove(window, reader->window + (start - reader->window_start), kept);
	}
	if (window != reader->window) {
		caladan_buffer_free(area, reader->window, reader->window_size);
		reader->window = window;
		reader->window_size = size;
	}
	reader->window_start = start;
	reader->window_end = start + kept;
	return 0;
}

/* After a failure it reads no more than it must, since the bad block may lie further on. */
static int start_read(struct caladan_reader *reader, uint64_t wanted, uint64_t end)
{
	struct caladan_log *log = reader->log;
	int error = slide_window(reader, wanted);
	uint64_t from = reader->window_end;

	if (error)
		return error;
	if (reader->error || from < reader->suspect_end)
		end = block_ceiling(wanted);
	end = min(end, reader->window_start + reader->window_size);
	end = min(end, block_ceiling(wanted) + reader->ahead);
	reader->ahead = min(2 * reader->ahead + CALADAN_BLOCK, reader->window_size);
	reader->request = (struct caladan_request){
		.operation = CALADAN_READ,
		.buffer = reader->window + (from - reader->window_start),
		.offset = ring_offset(log, from),
		.size = min(end - from, log->capacity - from % log->capacity),
		.done = end_read,
	};
	reader->retrying = reader->error;
	reader->reading = true;
	area_submit(log->area, &reader->request);
	return 0;
}

/* Brings `size` bytes at the reader's position into the window. */
static int fetch(struct caladan_reader *reader, size_t size, uint64_t end, unsigned int flags)
{
	uint64_t wanted = reader->position + size;
	int error = 0;

	if (wanted > end)
		return -EUCLEAN;
	while (!error && (reader->position < reader->window_start || wanted > reader->window_end)) {
		if (reader->reading && (flags & CALADAN_NO_WAIT)) {
			error = -EAGAIN;
		} else if (reader->reading) {
			caladan_area_wait(reader->log->area);
		} else if (reader->error && reader->retrying) {
			reader->retrying = false;
			error = caladan_io_failure(CALADAN_READ, reader->error);
		} else {
			error = start_read(reader, wanted, end);
		}
	}
	return error;
}

static const struct record *current(const struct caladan_reader *reader)
{
	return (const struct record *)(reader->window + (reader->position - reader->window_start));
}

/* A size is unchecked until its record is in, so garbage may ask for more than there is memory. */
static int fetch_payload(struct caladan_reader *reader, uint64_t end, unsigned int flags)
{
	size_t space = record_space(current(reader));

	if (space > reader->log->anchored.largest)
		return -EUCLEAN;
	return fetch(reader, space, end, flags);
}

static bool has_right_checksum(const struct caladan_reader *reader)
{
	const struct record *record = current(reader);

	return record->checksum == record_checksum(record, record_size(record),
						   reader->log->extent.salt, reader->position);
}

static bool is_own_begin(const struct caladan_reader *reader, uint64_t epoch)
{
	const struct begin_record *begin = (const struct begin_record *)current(reader);

	return begin->record.type_and_size == record_word(RECORD_BEGIN, PAYLOAD(*begin)) &&
	       begin->salt == reader->log->extent.salt && begin->position == reader->position &&
	       begin->epoch >= epoch && begin->epoch <= reader->log->anchored.epoch;
}

/* Whether a record with the right checksum belongs here. If so, the reader moves past it. */
static bool accept(struct caladan_reader *reader, const struct record *record)
{
	const struct end_record *end = (const struct end_record *)record;

	switch (record_type(record)) {
	case RECORD_BEGIN:
		if (reader->saw_begin || !is_own_begin(reader, reader->epoch))
			return false;
		reader->epoch = ((const struct begin_record *)record)->epoch;
		reader->digest = CRC_START;
		reader->saw_begin = true;
		break;
	case RECORD_ENTRY:
		if (reader->saw_end)
			return false;
		break;
	case RECORD_END:
		if (reader->saw_end || record_size(record) != PAYLOAD(*end) ||
		    (reader->saw_begin && end->digest != ~reader->digest))
			return false;
		reader->saw_begin = false;
		reader->saw_end = true;
		reader->position = block_ceiling(reader->position + sizeof(*end));
		return true;
	default:
		return false;
	}
	reader->saw_end = false;
	reader->digest = digest_add(reader->digest, record);
	reader->position += record_space(record);
	return true;
}

int caladan_next_record(struct caladan_reader *reader, uint64_t end, unsigned int flags,
			const struct record **record)
{
	int error = fetch(reader, sizeof(**record), end, flags);

	if (!error)
		error = fetch_payload(reader, end, flags);
	if (error)
		return error;
	*record = current(reader);
	return has_right_checksum(reader) && accept(reader, *record) ? 0 : -EUCLEAN;
}

int caladan_next_commit(struct caladan_reader *reader, uint64_t from, uint64_t end, uint64_t epoch)
{
	reader->saw_begin = false;
	reader->saw_end = true;
	for (reader->position = from; reader->position < end; reader->position += CALADAN_BLOCK) {
		int error = fetch(reader, sizeof(struct begin_record), end, 0);

		if (error)
			return error;
		if (is_own_begin(reader, epoch) && has_right_checksum(reader))
			break;
	}
	return 0;
}
