// SPDX-License-Identifier: BSD-2-Clause
/* Appends and trims. They only take note; cycle.c does the rest. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define FIRST_WAITERS 64

static int make_room(struct waiters *waiters)
{
	size_t count = waiters->end - waiters->first, room = max(2 * count, FIRST_WAITERS);
	struct waiter *first;

	if (waiters->end != waiters->limit)
		return 0;
	first = reallocarray(waiters->first, room, sizeof(*first));
	if (!first)
		return fail_memory();
	*waiters = (struct waiters){ first, first + count, first + room };
	return 0;
}

static bool fits(const struct caladan_log *log, size_t size, unsigned int flags)
{
	ptrdiff_t room = log->limits[flags & CALADAN_USE_RESERVE] - log->cursor;

	/* The room is a multiple of RECORD_ALIGNMENT, so the padding fits if the entry does. */
	return size <= CALADAN_MAX_ENTRY &&
	       (ptrdiff_t)(sizeof(struct record) + size + sizeof(struct end_record)) <= room;
}

static int explain_no_room(const struct caladan_log *log, size_t size, unsigned int flags)
{
	if (log->error)
		return caladan_log_failure(log);
	if (size > max_entry(log))
		return fail(EMSGSIZE, "an entry of %zu bytes is above the limit of %zu", size,
			    max_entry(log));
	if (log->limits[flags & CALADAN_USE_RESERVE] == log->filling.buffer + log->buffer_size)
		return fail(EAGAIN, "the log's buffer is full");
	return fail(ENOSPC, "the log is full");
}

static __attribute__((cold, noinline)) int create_slowly(struct caladan_log *log, size_t size,
							 unsigned int flags)
{
	return fits(log, size, flags) ? make_room(&log->filling.waiters)
				      : explain_no_room(log, size, flags);
}

int caladan_entry_create(struct caladan_log *log, size_t size, unsigned int flags, void **data)
{
	*data = log->cursor + sizeof(struct record);
	if (unlikely(!fits(log, size, flags) ||
		     log->filling.waiters.end == log->filling.waiters.limit))
		return create_slowly(log, size, flags);
	return 0;
}

static uint8_t *put_entry(struct caladan_log *log, uint8_t *at, size_t size, caladan_callback *done,
			  void *context)
{
	((struct record *)at)->type_and_size = record_word(RECORD_ENTRY, size);
	if (done) {
		struct waiter *waiter = log->filling.waiters.end++;

		waiter->done = done;
		waiter->context = context;
	}
	return at + CALADAN_ENTRY_SPACE(size);
}

static inline void append(struct caladan_log *log, size_t size, caladan_callback *done,
			  void *context)
{
	log->area->work_waits = true;
	log->cursor = put_entry(log, log->cursor, size, done, context);
}

/* Apart, so that the usual way has no registers to save. */
static __attribute__((cold, noinline)) void append_traced(struct caladan_log *log, size_t size,
							  caladan_callback *done, void *context)
{
	trace_note(log, TRACE_APPEND, log->start + (log->cursor - log->filling.buffer), size);
	append(log, size, done, context);
}

void caladan_append(struct caladan_log *log, size_t size, caladan_callback *done, void *context)
{
	if (unlikely(log->area->tracer))
		append_traced(log, size, done, context);
	else
		append(log, size, done, context);
}

int caladan_append_copy(struct caladan_log *log, const void *data, size_t size, unsigned int flags,
			caladan_callback *done, void *context)
{
	void *room;
	int error = caladan_entry_create(log, size, flags, &room);

	if (error)
		return error;
	memcpy(room, data, size);
	caladan_append(log, size, done, context);
	return 0;
}

int caladan_append_in_place(struct caladan_log *log, void *data, size_t size, unsigned int flags,
			    caladan_callback *done, void *context)
{
	struct caladan_device *device = log->area->device;
	uint8_t *bytes = (uint8_t *)data - CALADAN_HEADROOM;
	void *unused;
	int error = caladan_entry_create(log, size, flags, &unused);

	if (error)
		return error;
	if (!log_is_idle(log) || log->start >= log->anchored.horizon ||
	    (uintptr_t)data % RECORD_ALIGNMENT ||
	    !device->operations->reaches(device, bytes,
					 block_ceiling(COMMIT_FRAME + CALADAN_ENTRY_SPACE(size))))
		return caladan_append_copy(log, data, size, flags, done, context);

	trace_note(log, TRACE_APPEND, log->start + sizeof(struct begin_record), size);
	caladan_cycle_start_in_place(
		log, bytes,
		put_entry(log, bytes + sizeof(struct begin_record), size, done, context));
	return 0;
}

int caladan_trim(struct caladan_log *log, uint64_t position, caladan_callback *done, void *context)
{
	if (log->error)
		return caladan_log_failure(log);
	if (position > caladan_tail(log) || position % RECORD_ALIGNMENT)
		return fail(EINVAL, "the log has no position %" PRIu64, position);
	if (done && make_room(&log->trims))
		return -ENOMEM;

	trace_note(log, TRACE_TRIM, position, 0);
	log->head = max(log->head, position);
	if (done)
		*log->trims.end++ = (struct waiter){ done, context, log->head };
	log->area->work_waits = true;
	return 0;
}
