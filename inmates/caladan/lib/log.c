// SPDX-License-Identifier: BSD-2-Clause
/* Making, opening and closing a log. */
#include <stdlib.h>
#include <string.h>

#include "reader.h"

#define DEFAULT_BUFFER_SIZE  (1 << 20)
#define MAX_BUFFER_SIZE	     (CALADAN_MAX_ENTRY + CALADAN_BLOCK)
#define MAX_HORIZON_DISTANCE (16 << 20)
#define MAX_POSITION	     (1ULL << 62)

/* The anchor's block, and then both commits' buffers. */
static size_t memory_size(const struct caladan_log *log)
{
	return CALADAN_BLOCK + 2 * log->buffer_size;
}

void caladan_log_free(struct caladan_log *log)
{
	caladan_buffer_free(log->area, log->twin.contents, memory_size(log));
	free(log->filling.waiters.first);
	free(log->writing.waiters.first);
	free(log->trims.first);
	free(log);
}

static struct caladan_log *log_allocate(struct caladan_area *area, const struct extent *extent,
					size_t buffer_size)
{
	struct caladan_log *log = calloc(1, sizeof(*log));

	if (!log)
		return NULL;
	log->area = area;
	log->extent = *extent;
	log->capacity = extent->size - 2 * CALADAN_BLOCK;
	log->horizon_distance = min(MAX_HORIZON_DISTANCE, block_ceiling(log->capacity / 2));
	log->buffer_size = block_ceiling(min(buffer_size, min(log->capacity, MAX_BUFFER_SIZE)));
	log->twin = (struct twin){
		.magic = ANCHOR_MAGIC,
		.contents = caladan_buffer_allocate(area, memory_size(log)),
		.size = sizeof(struct anchor),
		.offsets = { extent->offset, extent->offset + extent->size - CALADAN_BLOCK },
	};
	if (!log->twin.contents) {
		caladan_log_free(log);
		return NULL;
	}
	log->filling.buffer = (uint8_t *)log->twin.contents + CALADAN_BLOCK;
	log->writing.buffer = log->filling.buffer + log->buffer_size;
	log->cursor = first_entry(log);
	caladan_cycle_init(log);
	return log;
}

static bool is_valid_anchor(const struct caladan_log *log, const struct anchor *anchor)
{
	return anchor->salt == log->extent.salt && anchor->head <= anchor->settled &&
	       anchor->settled <= anchor->horizon && anchor->horizon < MAX_POSITION &&
	       anchor->head % RECORD_ALIGNMENT == 0 &&
	       (anchor->settled | anchor->horizon) % CALADAN_BLOCK == 0 &&
	       anchor->settled - block_floor(anchor->head) <= log->capacity;
}

static int recover(struct caladan_log *log)
{
	int error = caladan_twin_load(log->area, &log->twin);

	if (!error && next_anchor(log)->header.version != FORMAT_VERSION)
		return fail(EPROTONOSUPPORT, "log \"%s\" has format %u, and needs a newer Caladan",
			    log->extent.name, next_anchor(log)->header.version);
	if (error == -ENODATA || error == -EUCLEAN ||
	    (!error && !is_valid_anchor(log, next_anchor(log))))
		return fail(EUCLEAN, "both anchors of log \"%s\" are damaged", log->extent.name);
	if (error)
		return error;
	log->anchored = *next_anchor(log);
	log->head = log->safe_head = log->anchored.head;
	error = caladan_find_end(log);
	log->start = log->durable;
	return error;
}

/* A new epoch disowns whatever earlier ones left beyond the end. */
static int begin_epoch(struct caladan_log *log, uint64_t distance)
{
	struct anchor *anchor = next_anchor(log);
	int error;

	anchor->salt = log->extent.salt;
	anchor->settled = log->durable;
	anchor->horizon = log->durable + distance;
	anchor->epoch++;
	anchor->largest = max(anchor->largest, log->buffer_size);
	error = caladan_twin_store(log->area, &log->twin);
	log->anchored = *anchor;
	return error;
}

static int find_extent(struct caladan_area *area, const char *name,
		       const struct caladan_options *options, struct extent *extent)
{
	const struct extent *found = caladan_extent_find(area, name);

	for (const struct caladan_log *log = area->logs; log; log = log->next)
		if (!strcmp(log->extent.name, name))
			return fail(EBUSY, "log \"%s\" is open already", name);
	if (found) {
		*extent = *found;
		return area->error ? caladan_area_check_writable(area) : 0;
	}
	if (!(options->flags & CALADAN_CREATE))
		return fail(ENOENT, "the area has no log \"%s\"", name);
	return caladan_area_check_writable(area)
		       ?: caladan_extent_plan(area, name, options, extent);
}

static int bring_up(struct caladan_log *log)
{
	if (!caladan_extent_find(log->area, log->extent.name))
		return begin_epoch(log, log->horizon_distance)
			       ?: caladan_extent_add(log->area, &log->extent);
	if (!log->area->read_only)
		return recover(log) ?: begin_epoch(log, log->horizon_distance);
	log->error = -EROFS;
	return recover(log);
}

int caladan_log_open(struct caladan_area *area, const char *name,
		     const struct caladan_options *options, struct caladan_log **opened)
{
	static const struct caladan_options defaults;
	struct caladan_log *log;
	struct extent extent;
	int error;

	area_warn_onlooker(area);
	options = options ?: &defaults;
	error = find_extent(area, name, options, &extent);
	if (error)
		return error;
	log = log_allocate(area, &extent, options->buffer_size ?: DEFAULT_BUFFER_SIZE);
	if (!log)
		return fail_memory();
	error = bring_up(log);
	if (error) {
		caladan_log_free(log);
		return error;
	}
	update_limits(log);
	log->next = area->logs;
	area->logs = log;
	trace_note(log, TRACE_OPEN, caladan_tail(log), log->buffer_size);
	*opened = log;
	return 0;
}

int caladan_log_peek(struct caladan_area *area, const char *name, struct caladan_log **opened)
{
	const struct extent *extent = caladan_extent_find(area, name);
	struct caladan_log *log = extent ? log_allocate(area, extent, CALADAN_BLOCK) : NULL;
	int error;

	if (!log)
		return extent ? fail_memory() : fail(ENOENT, "the area has no log \"%s\"", name);
	error = recover(log);
	if (error)
		caladan_log_free(log);
	else
		*opened = log;
	return error;
}

int caladan_log_failure(const struct caladan_log *log)
{
	if (log->area->read_only)
		return caladan_area_check_writable(log->area);
	return caladan_io_failure(CALADAN_WRITE, log->error);
}

int caladan_sync(struct caladan_log *log)
{
	trace_note(log, TRACE_SYNC, 0, 0);
	log->area->device->may_block = true;
	while (!log_is_idle(log))
		caladan_area_wait(log->area);
	log->area->device->may_block = false;
	return log->error && !log->area->read_only ? caladan_log_failure(log) : 0;
}

static void close_own_readers(struct caladan_log *log)
{
	area_warn_onlooker(log->area);
	if (log->popper)
		caladan_reader_close(log->popper);
	log->popper = NULL;
}

/* The first commit that has no entry before `position`, nor a trimmed one; or else the end. */
static int find_commit_from(struct caladan_log *log, uint64_t position, uint64_t *start)
{
	uint64_t from = max(position - min(position, sizeof(struct begin_record)), log->head);
	struct caladan_reader *reader;
	int error = caladan_reader_open(log, position, &reader);

	if (error)
		return error;
	error = caladan_next_commit(reader, block_ceiling(from), log->durable, 0);
	*start = reader->position;
	caladan_reader_close(reader);
	return error;
}

int caladan_drop_from(struct caladan_log *log, uint64_t position)
{
	uint64_t end;
	int error = caladan_area_check_writable(log->area) ?: caladan_sync(log);

	if (!error)
		error = find_commit_from(log, position, &end);
	if (error || end == log->durable)
		return error;
	close_own_readers(log);
	trace_note(log, TRACE_DROP, end, 0);
	log->start = log->durable = end;
	log->error = begin_epoch(log, log->horizon_distance);
	update_limits(log);
	return log->error;
}

int caladan_log_close(struct caladan_log *log)
{
	struct caladan_log **link = &log->area->logs;
	int error = caladan_sync(log);

	trace_note(log, TRACE_CLOSE, 0, 0);
	close_own_readers(log);
	while (*link != log)
		link = &(*link)->next;
	*link = log->next;
	/* With all of it settled, damage to the last commit cannot pass for a torn write. */
	if (!log->error)
		error = begin_epoch(log, 0);
	caladan_log_free(log);
	return error;
}

uint64_t caladan_tail(const struct caladan_log *log)
{
	return log->start + (has_entries_waiting(log) ? log->cursor - log->filling.buffer : 0);
}

void caladan_log_status(const struct caladan_log *log, struct caladan_status *status)
{
	uint64_t tail = caladan_tail(log);

	*status = (struct caladan_status){
		.capacity = log->capacity,
		.free = writable_end(log) - tail,
		.head = log->head,
		.durable = log->durable,
		.tail = tail,
		.commits = log->commits,
		.max_entry = max_entry(log),
		.torn = log->torn,
		.lost_copy = log->twin.whole_copies == 1 || log->area->twin.whole_copies == 1,
		.bad_blocks = log->unreadable,
		.error = log->error,
	};
}

void caladan_set_reserve(struct caladan_log *log, uint64_t bytes)
{
	log->reserve = block_ceiling(min(bytes, log->capacity));
	update_limits(log);
}
