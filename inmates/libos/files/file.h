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

#define MAX_DESCRIPTORS (1 << 20)
#define READABLE	(POLLIN | POLLRDNORM)
#define WRITABLE	(POLLOUT | POLLWRNORM)
#define ALWAYS_REPORTED (POLLERR | POLLHUP)

struct core;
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
	unsigned int (*events)(struct file *file); /* POLL*; without it, always ready */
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
	struct core *core; /* its owner; with none it guards itself */
	unsigned int references;
	int flags; /* O_* */
	int lock;  /* LOCK_SH, LOCK_EX or 0 */
	uint64_t offset;
	struct inode *inode;
	struct list watchers;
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

extern struct rlimit descriptor_limit;

/* `size` is that of the type's structure. */
void *file_create(const struct file_type *type, size_t size, int flags);
void file_release(struct file *file);
unsigned int file_events(struct file *file);
void file_notify(struct file *file, unsigned int events);
void sleeper_attach(struct sleeper *sleeper, struct file *file, unsigned int events);
/* Returns whether the file is still open. */
bool sleeper_detach(struct sleeper *sleeper);
/* After -EAGAIN: returns 0 when it is worth trying again, or else the call's error. */
long file_wait(struct file *file, unsigned int events);

/* NULL if the descriptor is not open. */
struct file *file_of(int descriptor);
/* The same, but also NULL for another type. */
void *file_of_type(int descriptor, const struct file_type *type);
/* Takes over the caller's reference, even on failure. `file` may be NULL, for -ENOMEM. */
long descriptor_add(void *file, int flags);
/* The same for two files, and it stores their descriptors. */
long descriptor_add_pair(void *first, void *second, int flags, int *numbers);

/* Adds to an eventfd. */
void eventfd_signal(struct file *file);
struct file *eventfd_of(int descriptor);

static inline bool file_is_readable(const struct file *file)
{
	return (file->flags & O_ACCMODE) != O_WRONLY && !(file->flags & O_PATH);
}

static inline bool file_is_writable(const struct file *file)
{
	return (file->flags & O_ACCMODE) != O_RDONLY && !(file->flags & O_PATH);
}

#endif
