/* SPDX-License-Identifier: BSD-2-Clause */
/* What the library's files share. */
#ifndef CALADAN_INTERNAL_H
#define CALADAN_INTERNAL_H

#include <caladan/device.h>

#include "../trace/format.h"
#include "error.h"
#include "format.h"
#include "util.h"

struct twin {
	const char *magic;
	struct twin_header *contents; /* in whole blocks that the device reaches */
	size_t size;		      /* that the checksum covers */
	uint64_t offsets[2];	      /* the first may be written first: the other is whole */
	unsigned int whole_copies;    /* when it was loaded */
	/* If set, it corrects offsets[1] once the first copy has been found whole. */
	void (*locate_second)(struct caladan_area *area);
};

/* One who reads logs behind the program's back, and lets go before any is opened or changed. */
struct onlooker {
	void (*forget)(void *context);
	void *context;
};

/* trace/recorder.c. It is reached through these, so that the library OS can do without it. */
struct tracer {
	void (*note)(struct tracer *tracer, struct caladan_log *log, enum trace_type type,
		     uint64_t position, uint64_t size);
	void (*note_removal)(struct tracer *tracer, const struct extent *extent);
	void (*flush)(struct tracer *tracer);
	int (*stop)(struct caladan_area *area);
};

struct caladan_area {
	struct caladan_device *device;
	struct twin twin;
	struct label *label;
	struct caladan_log *logs; /* those that are open */
	unsigned int requests;	  /* at the device */
	bool read_only;
	bool work_waits;	     /* some log may have a cycle to start */
	int error;		     /* the label on the disk may differ from ours */
	struct caladan_files *files; /* while they are open */
	uint64_t file_births;
	struct onlooker onlooker;
	struct tracer *tracer; /* NULL but while a trace is recorded */
};

struct waiter {
	caladan_callback *done;
	void *context;
	uint64_t head; /* that a trim waits for */
};

struct waiters {
	struct waiter *first, *end, *limit;
};

struct commit {
	uint8_t *buffer;
	struct waiters waiters;
};

/* A log does one cycle at a time: it writes a commit, a copy of its anchor or both, and flushes. */
struct cycle {
	struct log_request {
		struct caladan_request request;
		struct caladan_log *log;
	} pieces[2], anchor, flush;
	unsigned int requests;
	bool running, has_commit, has_anchor;
	uint64_t head; /* trimmed when it started, and so safe to anchor when it ends */
	int error;
};

struct caladan_log {
	/* The commit that is filling: it will start at `start`, and its next record at `cursor`. */
	uint8_t *cursor;
	uint8_t *limits[2]; /* for entries, without and with CALADAN_USE_RESERVE */
	struct commit filling;
	uint64_t start;

	struct caladan_area *area;
	struct commit writing;
	struct cycle cycle;
	uint64_t durable;
	int error;
	unsigned int timed_calls; /* that wait */
	struct {
		uint64_t began, written, ended;
	} stamps; /* of the last commit that one of them saw */

	uint64_t head;		/* as last trimmed */
	uint64_t safe_head;	/* all that was appended before this trim is durable */
	struct anchor anchored; /* what both copies on the disk say */
	struct twin twin;	/* what they are to say next */
	unsigned int stale_copies;
	struct waiters trims;

	struct extent extent;
	uint64_t capacity, reserve, commits;
	uint64_t horizon_distance; /* from `settled`; it bounds the search for the end */
	uint64_t commits_seen;	   /* by the last caladan_settle_idle() */
	size_t buffer_size;
	bool torn;
	unsigned int unreadable; /* blocks after the end, when it was opened */
	uint8_t trace_number;
	struct caladan_reader *popper;
	struct caladan_log *next;
};

static inline void area_warn_onlooker(const struct caladan_area *area)
{
	if (area->onlooker.forget)
		area->onlooker.forget(area->onlooker.context);
}

static inline void trace_note(struct caladan_log *log, enum trace_type type, uint64_t position,
			      uint64_t size)
{
	if (unlikely(log->area->tracer))
		log->area->tracer->note(log->area->tracer, log, type, position, size);
}

/* Starts a trace if the environment asks for one. */
int caladan_trace_if_asked(struct caladan_area *area);

/* timing.c */

uint64_t caladan_clock(void);

/* io.c */

static inline void area_submit(struct caladan_area *area, struct caladan_request *request)
{
	area->requests++;
	area->device->operations->submit(area->device, request);
}

/* Polls once, and sleeps if nothing came of it. */
void caladan_area_wait(struct caladan_area *area);
/* One request, to its end. */
int caladan_area_transfer(struct caladan_area *area, enum caladan_operation operation, void *buffer,
			  uint64_t offset, uint64_t size);
int caladan_io_failure(enum caladan_operation operation, int error);
void *caladan_buffer_allocate(struct caladan_area *area, size_t size);
void caladan_buffer_free(struct caladan_area *area, void *buffer, size_t size);

/* twin.c */

/* Loads the newer whole copy. -ENODATA: neither has the magic; -EUCLEAN: neither is whole. */
int caladan_twin_load(struct caladan_area *area, struct twin *twin);
/* Makes the contents the next generation. */
void caladan_twin_seal(struct twin *twin);
/* Seals, and makes both copies durable. */
int caladan_twin_store(struct caladan_area *area, struct twin *twin);

/* area.c */

bool caladan_log_name_is_valid(const char *name);
int caladan_area_check_writable(const struct caladan_area *area);
struct extent *caladan_extent_find(struct caladan_area *area, const char *name);
/* Chooses a place for a new log, which exists once caladan_extent_add() has returned. */
int caladan_extent_plan(struct caladan_area *area, const char *name,
			const struct caladan_options *options, struct extent *extent);
int caladan_extent_add(struct caladan_area *area, const struct extent *extent);

/* blank.c */

/* 0 if the area is blank but for what a crash left of writing `label`; else -EMEDIUMTYPE. */
int caladan_check_blank(struct caladan_area *area, const struct label *label);

/* log.c, append.c, cycle.c, reader.c and recovery.c */

static inline struct anchor *next_anchor(const struct caladan_log *log)
{
	return (struct anchor *)log->twin.contents;
}

static inline uint64_t ring_offset(const struct caladan_log *log, uint64_t position)
{
	return log->extent.offset + CALADAN_BLOCK + position % log->capacity;
}

/* Every lap's writes stop short of the block that the anchored head is in. */
static inline uint64_t writable_end(const struct caladan_log *log)
{
	return block_floor(log->anchored.head) + log->capacity;
}

static inline uint8_t *first_entry(const struct caladan_log *log)
{
	return log->filling.buffer + sizeof(struct begin_record);
}

static inline bool has_entries_waiting(const struct caladan_log *log)
{
	return log->cursor != first_entry(log);
}

static inline bool log_is_idle(const struct caladan_log *log)
{
	return !log->cycle.running &&
	       (log->error || (!has_entries_waiting(log) && log->anchored.head == log->head &&
			       log->trims.first == log->trims.end && !log->stale_copies));
}

static inline size_t max_entry(const struct caladan_log *log)
{
	return min(log->buffer_size - COMMIT_FRAME - sizeof(struct record), CALADAN_MAX_ENTRY);
}

static inline void update_limits(struct caladan_log *log)
{
	uint64_t room = log->error ? 0 : writable_end(log) - log->start;
	uint8_t *base = log->filling.buffer;

	log->limits[CALADAN_USE_RESERVE] = base + min(room, log->buffer_size);
	log->limits[0] = base + min(room - min(room, log->reserve), log->buffer_size);
}

/* Opens a log only to read it, unseen by the area and the disk. The second ends that. */
int caladan_log_peek(struct caladan_area *area, const char *name, struct caladan_log **opened);
void caladan_log_free(struct caladan_log *log);
int caladan_log_failure(const struct caladan_log *log);
void caladan_cycle_init(struct caladan_log *log);
/* Starts a cycle if the log has work and runs none. */
void caladan_cycle_start(struct caladan_log *log);
/* Starts one for the commit in `bytes`, whose entries end at `end`. */
void caladan_cycle_start_in_place(struct caladan_log *log, uint8_t *bytes, uint8_t *end);
/* Sets `durable` and `torn` from what follows the anchor's `settled`. */
int caladan_find_end(struct caladan_log *log);

#endif
