/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Caladan: persistent logs and queues, by name, in one area of storage.
 *
 * An append only fills memory. caladan_poll() writes all that has gathered as one commit, and runs
 * each entry's callback once it is durable. After a crash a log holds whole commits, in order, and
 * at least those whose callbacks have run.
 *
 * An area and all that is open in it belong to one thread at a time. Functions that return an int
 * fail with a negative errno, and caladan_error() then has a sentence for the user.
 */
#ifndef CALADAN_H
#define CALADAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CALADAN_BLOCK	  4096 /* a commit takes whole blocks */
#define CALADAN_NAME_SIZE 96   /* with the terminator */
#define CALADAN_MAX_LOGS  255
#define CALADAN_MAX_ENTRY 0x3fff0000

/* An entry takes this much of a log, and a commit at most CALADAN_COMMIT_OVERHEAD more. */
#define CALADAN_ENTRY_SPACE(size) (8 + (((uint64_t)(size) + 7) & ~7ULL))
#define CALADAN_COMMIT_OVERHEAD	  (48 + CALADAN_BLOCK - 8)

struct caladan_area;
struct caladan_device;
struct caladan_log;
struct caladan_reader;

/*
 * Runs from caladan_poll(), in the order of the appends; `error` is 0 or a negative errno. It may
 * append and trim, but not poll, wait, open or close.
 */
typedef void caladan_callback(void *context, int error);

/* Why this thread's last call failed, or its last callback got an error. */
const char *caladan_error(void);

/* Areas */

#define CALADAN_CREATE	  1 /* format a blank area, or add a missing log */
#define CALADAN_READ_ONLY 2

/*
 * Opens this program's area. `path` is a file, a block device or a served disk's link; NULL is the
 * cell's `storage`, and "storage:N" is its namespace N. With CALADAN_CREATE a missing or empty file
 * gets `size` bytes. -EMEDIUMTYPE: it holds something else; -EUCLEAN: damaged; -EBUSY: open
 * elsewhere.
 */
int caladan_open(const char *path, unsigned int flags, uint64_t size, struct caladan_area **area);
/* The same on any back end (caladan/device.h). The area closes it, even on failure. */
int caladan_open_device(struct caladan_device *device, unsigned int flags,
			struct caladan_area **opened);
/* Closes the logs that are still open, too. Frees the area even if it fails. */
int caladan_close(struct caladan_area *area);

/* Starts commits, and runs the callbacks that are due. Never blocks. True if any I/O ended. */
bool caladan_poll(struct caladan_area *area);
/* Whether any I/O is under way or waits for caladan_poll(). */
bool caladan_busy(const struct caladan_area *area);
/*
 * An event loop watches caladan_descriptor() for input, and asks caladan_may_sleep() each time
 * before it blocks. On false it polls again instead. It never reads the descriptor, and while the
 * area is busy it wakes at least once a second, so that a dead drive is noticed.
 */
int caladan_descriptor(const struct caladan_area *area);
bool caladan_may_sleep(struct caladan_area *area);
/*
 * Call this about once a second, and go on polling. A log that has had no commit since the last
 * call records where it ends, so that damage to its last commits cannot pass for a torn write.
 */
void caladan_settle_idle(struct caladan_area *area);

/* Logs and queues. A queue is a log that is consumed with caladan_pop(). */

enum caladan_kind {
	CALADAN_LOG,
	CALADAN_QUEUE,
};

struct caladan_options {
	unsigned int flags; /* CALADAN_CREATE */
	enum caladan_kind kind;
	uint64_t size;	    /* of a new log, in bytes; 0 takes the largest free space */
	size_t buffer_size; /* bounds a commit, and so an entry; there are two; 0 is 1 MiB */
};

struct caladan_listing {
	char name[CALADAN_NAME_SIZE];
	enum caladan_kind kind;
	uint64_t size;
};

/*
 * Finds the log's end after a crash. `options` may be NULL. -ENOENT: no such log; -EUCLEAN: its
 * anchors are damaged. Damage to entries is reported when they are read.
 */
int caladan_log_open(struct caladan_area *area, const char *name,
		     const struct caladan_options *options, struct caladan_log **opened);
/* Makes everything durable first. Close its readers before. Frees the log even if it fails. */
int caladan_log_close(struct caladan_log *log);
int caladan_log_remove(struct caladan_area *area, const char *name);
/* Describes the area's log number `index`; false past the last. */
bool caladan_list(const struct caladan_area *area, unsigned int index,
		  struct caladan_listing *listing);

/*
 * A position is a place between two entries. Positions only grow, also across wrap-around and
 * reopening, but for caladan_drop_from(). Their difference is bytes of the log.
 */
struct caladan_status {
	uint64_t capacity;
	uint64_t free;	  /* with the reserve; a trim adds to it once it is durable */
	uint64_t head;	  /* before the oldest entry, as last trimmed */
	uint64_t durable; /* after the newest durable entry */
	uint64_t tail;	  /* after the newest entry */
	uint64_t commits; /* since it was opened */
	size_t max_entry;
	bool torn;	 /* opening found the start of a commit that never ended, and dropped it */
	bool lost_copy;	 /* opening found only one copy of the label or anchor whole */
	bool bad_blocks; /* opening passed over blocks that the disk could not read */
	int error; /* once a write has failed, all appends and trims do, until it is reopened */
};

void caladan_log_status(const struct caladan_log *log, struct caladan_status *status);
uint64_t caladan_tail(const struct caladan_log *log);
/* Keeps this many bytes free for appends with CALADAN_USE_RESERVE, such as a compactor's. */
void caladan_set_reserve(struct caladan_log *log, uint64_t bytes);

#define CALADAN_USE_RESERVE 1

/*
 * Gives room for an entry of up to `size` bytes, aligned to 8, in the memory that the device
 * writes from. It lasts until the next call on this log or poll of its area, and need not be used.
 * -EAGAIN: the buffer is full, so poll; -ENOSPC: the log is; -EMSGSIZE: above max_entry.
 */
int caladan_entry_create(struct caladan_log *log, size_t size, unsigned int flags, void **data);
/*
 * Appends the first `size` bytes of the entry just created. `done` may be NULL. Entries appended
 * with no poll between them are in one commit, so that a crash keeps all of them or none.
 */
void caladan_append(struct caladan_log *log, size_t size, caladan_callback *done, void *context);
/* Both steps, with a copy. */
int caladan_append_copy(struct caladan_log *log, const void *data, size_t size, unsigned int flags,
			caladan_callback *done, void *context);

#define CALADAN_HEADROOM 40
#define CALADAN_TAILROOM 24

/*
 * Appends bytes where they lie, such as a received packet's, as a commit of its own. Caladan may
 * overwrite CALADAN_HEADROOM bytes before them and CALADAN_TAILROOM after, and what follows up to
 * a whole block goes to the disk as padding. Leave them alone until `done` runs. They are copied
 * after all if other entries are waiting, or if the device cannot reach them.
 */
int caladan_append_in_place(struct caladan_log *log, void *data, size_t size, unsigned int flags,
			    caladan_callback *done, void *context);
/* Lets the device reach a mapping, such as a pool of packets. A cell needs MAP_HUGETLB. */
int caladan_memory_register(struct caladan_area *area, void *memory, size_t size);
void caladan_memory_unregister(struct caladan_area *area, void *memory);

/*
 * Drops the entries before `position`, which came from caladan_tail(), the status or an entry. It
 * works in a full log, and never becomes durable before the entries appended earlier do. So a
 * compactor appends what is still live and trims at once. `done` may be NULL.
 */
int caladan_trim(struct caladan_log *log, uint64_t position, caladan_callback *done, void *context);
/*
 * Takes back the end of the log, such as the start of something that a crash cut short: drops the
 * commits that have no entry before `position`, and gives their positions out again. It waits until
 * that is durable. Close the log's readers before.
 */
int caladan_drop_from(struct caladan_log *log, uint64_t position);
/* Polls and sleeps until all appends and trims so far are durable. */
int caladan_sync(struct caladan_log *log);

/* Reading */

struct caladan_entry {
	const void *data; /* aligned to 8; lasts until the reader's next call */
	size_t size;
	uint64_t position, next; /* before and after it */
};

#define CALADAN_NO_WAIT 1

/* Starts at `position`, or at the head if that is later. */
int caladan_reader_open(struct caladan_log *log, uint64_t position, struct caladan_reader **opened);
/* Moves it to an entry's position. It reads less far ahead after a jump. */
void caladan_reader_seek(struct caladan_reader *reader, uint64_t position);
void caladan_reader_close(struct caladan_reader *reader);
/*
 * Returns 1 with the next durable entry, or 0 if there is none yet. While it waits for the disk it
 * polls the area; with CALADAN_NO_WAIT it returns -EAGAIN instead. -EUCLEAN: the log is damaged
 * here; -ESTALE: a trim has overtaken the reader.
 */
int caladan_read(struct caladan_reader *reader, unsigned int flags, struct caladan_entry *entry);
/* After -EUCLEAN, gives up the rest of that commit and moves on to the next that is whole. */
int caladan_reader_skip_damage(struct caladan_reader *reader);
/*
 * Reads the oldest entry, as caladan_read() does, and trims it. It comes back after a crash
 * unless `done` has run. Its data lasts until the next pop.
 */
int caladan_pop(struct caladan_log *log, unsigned int flags, struct caladan_entry *entry,
		caladan_callback *done, void *context);

/* Timing. These are the calls above, and also tell where their time went. */

struct caladan_timing {
	uint64_t queued_ns; /* until its commit began: behind another, or until the next poll */
	uint64_t device_ns; /* until a poll found it written, or read */
	uint64_t flush_ns;  /* until one found it durable, if the device has a cache to flush */
	struct {
		struct caladan_log *log;
		caladan_callback *done;
		void *context;
		uint64_t start;
	} own; /* Caladan's */
};

/* `timing` has to last until the entry is durable or has failed. It is filled before `done` runs.
 */
void caladan_append_timed(struct caladan_log *log, size_t size, caladan_callback *done,
			  void *context, struct caladan_timing *timing);
int caladan_sync_timed(struct caladan_log *log, struct caladan_timing *timing);
int caladan_read_timed(struct caladan_reader *reader, struct caladan_entry *entry,
		       struct caladan_timing *timing);

#endif
