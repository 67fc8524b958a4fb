// SPDX-License-Identifier: BSD-2-Clause
/*
 * Makes appends and trims durable. A commit is written only when the one before it is durable, so
 * after a crash the start of a commit proves that all earlier ones were whole. It takes whole
 * blocks that nothing live shares, so tearing it can harm no other.
 *
 * The anchor's two copies ride along with two cycles in a row, and cost no flush of their own.
 */
#include "checksum.h"
#include "internal.h"

/* Frames the entries that end at `end`, and returns the commit's size on the disk. */
static uint64_t seal(const struct caladan_log *log, uint8_t *bytes, uint8_t *end)
{
	uint64_t salt = log->extent.salt, origin = log->start - (uintptr_t)bytes;
	struct begin_record *begin = (struct begin_record *)bytes;
	struct end_record *last = (struct end_record *)end;
	uint32_t digest;

	*begin = (struct begin_record){
		.record.type_and_size = record_word(RECORD_BEGIN, PAYLOAD(*begin)),
		.salt = salt,
		.position = log->start,
		.epoch = log->anchored.epoch,
	};
	begin->record.checksum = record_checksum(&begin->record, PAYLOAD(*begin), salt, log->start);
	digest = digest_add(CRC_START, &begin->record);

	for (uint8_t *at = (uint8_t *)(begin + 1); at != end;) {
		struct record *record = (struct record *)at;

		record->checksum =
			record_checksum(record, record_size(record), salt, origin + (uintptr_t)at);
		digest = digest_add(digest, record);
		at += record_space(record);
	}

	*last = (struct end_record){
		.record.type_and_size = record_word(RECORD_END, PAYLOAD(*last)),
		.digest = ~digest,
	};
	last->record.checksum =
		record_checksum(&last->record, PAYLOAD(*last), salt, origin + (uintptr_t)end);
	return block_ceiling((uint8_t *)(last + 1) - bytes);
}

static void submit(struct caladan_log *log, struct log_request *slot)
{
	log->cycle.requests++;
	area_submit(log->area, &slot->request);
}

static void submit_write(struct caladan_log *log, struct log_request *slot, void *buffer,
			 uint64_t offset, uint64_t size)
{
	slot->request.buffer = buffer;
	slot->request.offset = offset;
	slot->request.size = size;
	submit(log, slot);
}

static void write_commit(struct caladan_log *log, uint8_t *bytes, uint8_t *end)
{
	uint64_t size = seal(log, bytes, end), offset = ring_offset(log, log->start);
	uint64_t before_wrap = min(size, ring_offset(log, 0) + log->capacity - offset);
	struct commit spare = log->writing;

	log->writing = log->filling;
	log->filling = spare;
	log->cursor = first_entry(log);
	log->start += size;
	update_limits(log);

	log->cycle.has_commit = true;
	if (unlikely(log->timed_calls))
		log->stamps.began = caladan_clock();
	submit_write(log, &log->cycle.pieces[0], bytes, offset, before_wrap);
	if (unlikely(size > before_wrap))
		submit_write(log, &log->cycle.pieces[1], bytes + before_wrap, ring_offset(log, 0),
			     size - before_wrap);
}

static bool anchor_is_due(const struct caladan_log *log)
{
	return log->stale_copies || log->safe_head != log->anchored.head ||
	       log->durable + log->horizon_distance / 2 >= log->anchored.horizon;
}

static void renew_anchor(struct caladan_log *log)
{
	struct anchor *anchor = next_anchor(log);

	anchor->head = log->safe_head;
	anchor->settled = log->durable;
	anchor->horizon = log->durable + log->horizon_distance;
	caladan_twin_seal(&log->twin);
	log->stale_copies = 2;
}

void caladan_settle_idle(struct caladan_area *area)
{
	for (struct caladan_log *log = area->logs; log; log = log->next) {
		if (log->commits == log->commits_seen && log_is_idle(log) && !log->error &&
		    log->anchored.settled != log->durable) {
			renew_anchor(log);
			area->work_waits = true;
		}
		log->commits_seen = log->commits;
	}
	if (area->tracer)
		area->tracer->flush(area->tracer);
}

static void write_anchor(struct caladan_log *log)
{
	if (!log->stale_copies)
		renew_anchor(log);
	log->cycle.has_anchor = true;
	submit_write(log, &log->cycle.anchor, next_anchor(log),
		     log->twin.offsets[2 - log->stale_copies], CALADAN_BLOCK);
}

/* A callback may add to the list, and so move it. */
static void tell_trims(struct caladan_log *log)
{
	struct waiters *trims = &log->trims;
	size_t told = 0, count = trims->end - trims->first;

	for (; told < count && (log->error || trims->first[told].head <= log->anchored.head);
	     told++)
		trims->first[told].done(trims->first[told].context, log->error);
	if (!told)
		return;
	trims->end -= told;
	memmove(trims->first, trims->first + told,
		(trims->end - trims->first) * sizeof(*trims->first));
	log->area->work_waits = true;
}

/* For a trim, or for the horizon. */
static __attribute__((noinline)) void attend_to_anchor(struct caladan_log *log)
{
	if (!log->cycle.has_commit && !has_entries_waiting(log))
		log->safe_head = log->head;
	if (anchor_is_due(log))
		write_anchor(log);
	log->cycle.running = log->cycle.requests;
	tell_trims(log);
}

static void finish_start(struct caladan_log *log)
{
	log->cycle.head = log->head;
	log->cycle.running = log->cycle.has_commit;
	if (unlikely(anchor_is_due(log) || log->head != log->safe_head ||
		     log->trims.first != log->trims.end))
		attend_to_anchor(log);
}

void caladan_cycle_start(struct caladan_log *log)
{
	if (log->cycle.running || log->error)
		return;
	if (has_entries_waiting(log) && log->start < log->anchored.horizon)
		write_commit(log, log->filling.buffer, log->cursor);
	finish_start(log);
}

void caladan_cycle_start_in_place(struct caladan_log *log, uint8_t *bytes, uint8_t *end)
{
	write_commit(log, bytes, end);
	finish_start(log);
}

static void tell_appends(struct commit *commit, int error)
{
	for (struct waiter *waiter = commit->waiters.first; waiter != commit->waiters.end; waiter++)
		waiter->done(waiter->context, error);
	commit->waiters.end = commit->waiters.first;
}

/* Nobody knows what a disk kept of a write that failed, so the log takes no more. */
static __attribute__((cold)) void give_up(struct caladan_log *log)
{
	log->error = log->cycle.error;
	log->start = log->durable;
	log->cursor = first_entry(log);
	update_limits(log);
	caladan_log_failure(log);
	tell_appends(&log->writing, log->error);
	tell_appends(&log->filling, log->error);
	tell_trims(log);
	log->cycle.running = false;
}

static __attribute__((noinline)) void end_cycle(struct caladan_log *log)
{
	struct cycle *cycle = &log->cycle;

	if (unlikely(cycle->has_anchor) && !--log->stale_copies) {
		log->anchored = *next_anchor(log);
		update_limits(log);
	}
	if (cycle->has_commit) {
		log->durable = log->start;
		log->safe_head = cycle->head;
		log->commits++;
		trace_note(log, TRACE_DURABLE, log->durable, 0);
		tell_appends(&log->writing, 0);
	}
	cycle->has_commit = cycle->has_anchor = cycle->running = false;
	if (!log_is_idle(log))
		log->area->work_waits = true;
}

static __attribute__((cold, noinline)) void stamp(struct caladan_log *log,
						  enum caladan_operation operation)
{
	if (!log->cycle.has_commit)
		return;
	log->stamps.ended = caladan_clock();
	if (operation == CALADAN_WRITE)
		log->stamps.written = log->stamps.ended;
}

static void end_request(struct caladan_request *request, int error)
{
	struct caladan_log *log = container_of(request, struct log_request, request)->log;
	struct cycle *cycle = &log->cycle;

	log->area->requests--;
	if (unlikely(error))
		cycle->error = error;
	if (--cycle->requests)
		return;

	if (unlikely(log->timed_calls))
		stamp(log, request->operation);
	if (unlikely(cycle->error))
		give_up(log);
	else if (request->operation == CALADAN_WRITE && !log->area->device->writes_through)
		submit(log, &cycle->flush);
	else
		end_cycle(log);
}

void caladan_cycle_init(struct caladan_log *log)
{
	struct log_request write = { { .operation = CALADAN_WRITE, .done = end_request }, log };

	log->cycle = (struct cycle){ .pieces = { write, write }, .anchor = write, .flush = write };
	log->cycle.flush.request.operation = CALADAN_FLUSH;
}
