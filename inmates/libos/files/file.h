/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Open files and their descriptors. A type of file never blocks: it returns -EAGAIN, and calls
 * file_notify() when that may have changed. The waiting is done here, once for all types.
 */
#ifndef LIBOS_FILE_H
#define LIBOS_FILE_H

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "files/buffers.h"
#include "threads/cores.h"

#define MAX_DESCRIPTORS (1 << 20)
#define READABLE	(POLLIN | POLLRDNORM)
#define WRITABLE	(POLLOUT | POLLWRNORM)
#define ALWAYS_REPORTED (POLLERR | POLLHUP)

struct file;
struct inode;
struct region;
struct thread;

/* Any operation may be NULL. */
struct file_type {
	mode_t mode; /* for a file with no inode */
	bool seekable;
	long (*read)(struct file *file, struct buffers *buffers, uint64_t offset);
	long (*write)(struct file *file, struct buffers *buffers, uint64_t offset);
	unsigned int (*events)(
		struct file *file); /* POLL*, on any core; without it, always ready */
	long (*control)(struct file *file, unsigned int request, void *argument);
	/* Sets what backs the region, with a reference to its contents. */
	long (*map)(struct file *file, struct region *region, uint64_t size);
	void (*close)(struct file *file);
	/* How many nanoseconds a call waits for these events before it fails; 0 is for ever. */
	uint64_t (*patience)(struct file *file, unsigned int events);
	/* If the first agrees, on the owner, the file moves to a core that uses it and arrives
	 * there. */
	bool (*leave)(struct file *file, struct core *to);
	void (*arrive)(struct file *file);
};

/* A type's own structure starts with this. */
struct file {
	const struct file_type *type;
	struct core *core;	 /* its owner; with none it guards itself */
	unsigned int references; /* any core changes it, atomically */
	int flags;		 /* O_* */
	int lock;		 /* LOCK_SH, LOCK_EX or 0 */
	uint64_t offset;
	struct inode *inode;
	struct list watchers;
	struct lock guard; /* of those */
};

struct watcher {
	struct list link;
	unsigned int events;
	/* With POLLNVAL the file is going, and the watcher must leave it. */
	void (*notify)(struct watcher *watcher, unsigned int events);
};

/* Wakes a thread, and keeps the file open meanwhile. */
struct sleeper {
	struct watcher watcher;
	struct thread *thread;
	struct file *file;
};

struct descriptor {
	struct file *file;
	bool close_on_exec;
};

/* A process's table. Any core reads it at any time, so an outgrown array is kept to the end. */
struct descriptors {
	struct descriptor *entries;
	unsigned int capacity;
	unsigned int first_free; /* none below it is free */
	struct lock lock;	 /* for changes */
};

/* A program that has this many ready files or datagrams to serve is behind. */
#define BACKLOG 8

/* How many the last epoll on this core reported, if that was a backlog. Senders count it down. */
extern unsigned int files_in_backlog;
/* The current process's. */
extern struct descriptors *own_descriptors;
/* Held while a file that has been closed, or an epoll, parts from its watchers. */
extern struct lock parting_lock;

/* `size` is that of the type's structure. */
void *file_create(const struct file_type *type, size_t size, int flags);
/* The last one is given up on the owner, so this may visit it and come back. */
void file_release(struct file *file);
/* Goes to its owner. The caller has a reference. */
void file_visit(const struct file *file);
void file_notify(struct file *file, unsigned int events);
void sleeper_attach(struct sleeper *sleeper, struct file *file, unsigned int events);
/* Returns whether the file is still open. */
bool sleeper_detach(struct sleeper *sleeper);
/* After -EAGAIN: returns 0 when it is worth trying again, or else the call's error. */
long file_wait(struct file *file, unsigned int events);

/* With the file as descriptors 0, 1 and 2. */
struct descriptors *descriptors_create(struct file *standard);
struct descriptors *descriptors_copy(struct descriptors *table);
void descriptors_release(struct descriptors *table);
void descriptors_close_for_exec(void);
uint64_t descriptor_limit(void);

/* It may be another core's, and be closed there at any time. */
static inline struct file *file_glimpse(int descriptor)
{
	const struct descriptors *table = own_descriptors;

	if ((unsigned int)descriptor >= __atomic_load_n(&table->capacity, __ATOMIC_ACQUIRE))
		return NULL;
	return __atomic_load_n(&table->entries[(unsigned int)descriptor].file, __ATOMIC_ACQUIRE);
}

/* Whether it stays open, and here, until the caller sleeps or visits. */
static inline bool file_is_at_hand(const struct file *file)
{
	const struct core *owner = __atomic_load_n(&file->core, __ATOMIC_ACQUIRE);

	return __builtin_expect(owner == this_core, true) || !owner;
}

/* Returns it with a reference, wherever it is, and stays on this core. */
struct file *file_take(int descriptor);
struct file *file_fetch(int descriptor);

/* NULL if the descriptor is not open. It returns on the file's owner. */
static inline struct file *file_of(int descriptor)
{
	struct file *file = file_glimpse(descriptor);

	return !file || file_is_at_hand(file) ? file : file_fetch(descriptor);
}

/* The same, but also NULL for another type. */
static inline void *file_of_type(int descriptor, const struct file_type *type)
{
	struct file *file = file_of(descriptor);

	return file && file->type == type ? file : NULL;
}

/* Takes over the caller's reference, even on failure. `file` may be NULL, for -ENOMEM. */
long descriptor_add(void *file, int flags);
/* The same for two files, and it stores their descriptors. */
long descriptor_add_pair(void *first, void *second, int flags, int *numbers);
/* Whether there is a free descriptor just now. */
long descriptor_check_room(void);

long records_control(int descriptor, int command, struct flock *lock);
/* The current process's, as it closes any descriptor of that inode's. */
void records_drop(const struct inode *inode);

/* Adds to an eventfd. */
void eventfd_signal(struct file *file);
struct file *eventfd_of(int descriptor);

static inline struct file *file_hold(struct file *file)
{
	__atomic_fetch_add(&file->references, 1, __ATOMIC_RELAXED);
	return file;
}

static inline unsigned int file_events(struct file *file)
{
	return file->type->events ? file->type->events(file) : READABLE | WRITABLE;
}

static inline bool file_is_readable(const struct file *file)
{
	return (file->flags & O_ACCMODE) != O_WRONLY && !(file->flags & O_PATH);
}

static inline bool file_is_writable(const struct file *file)
{
	return (file->flags & O_ACCMODE) != O_RDONLY && !(file->flags & O_PATH);
}

#endif
