// SPDX-License-Identifier: BSD-2-Clause
/* The life of an open file, the core that it is on, and those who watch it. */
#include "files/tree.h"
#include "threads/thread.h"

#define KEPT_FLAGS (O_ACCMODE | O_PATH | O_APPEND | O_NONBLOCK)

SHARED struct lock parting_lock;

static struct core on_its_way; /* the owner of a file between two cores */

void *file_create(const struct file_type *type, size_t size, int flags)
{
	struct file *file = heap_take(size);

	if (file) {
		*file = (struct file){ .type = type,
				       .core = this_core,
				       .references = 1,
				       .flags = flags & KEPT_FLAGS };
		list_init(&file->watchers);
	}
	return file;
}

void file_visit(const struct file *file)
{
	while (!file_is_at_hand(file)) {
		struct core *owner = __atomic_load_n(&file->core, __ATOMIC_ACQUIRE);

		if (owner == &on_its_way)
			thread_yield();
		else if (owner)
			thread_visit(owner);
	}
}

void file_release(struct file *file)
{
	struct core *start = this_core;

	if (!file || __atomic_sub_fetch(&file->references, 1, __ATOMIC_ACQ_REL))
		return;
	file_visit(file);
	lock_take(&parting_lock);
	file_notify(file, POLLNVAL);
	lock_give(&parting_lock);
	if (file->type->close)
		file->type->close(file);
	if (file->inode) {
		inode_unlock(file);
		inode_release(file->inode);
	}
	heap_give(file);
	thread_visit(start);
}

/* Gives up a reference, and returns whether there is another. */
static bool stays_open(struct file *file)
{
	bool open = __atomic_load_n(&file->references, __ATOMIC_RELAXED) > 1;

	if (!open || !__atomic_sub_fetch(&file->references, 1, __ATOMIC_ACQ_REL)) {
		file->references = 1;
		file_release(file);
		return false;
	}
	return true;
}

static void bring_along(struct file *file, struct core *to)
{
	if (file->core != this_core || to == this_core || !file->type->leave ||
	    !file->type->leave(file, to))
		return;
	__atomic_store_n(&file->core, &on_its_way, __ATOMIC_RELEASE);
	thread_visit(to);
	__atomic_store_n(&file->core, to, __ATOMIC_RELEASE);
	if (file->type->arrive)
		file->type->arrive(file);
}

APART struct file *file_fetch(int descriptor)
{
	struct file *file = file_take(descriptor);

	if (!file)
		return NULL;
	file_visit(file);
	bring_along(file, current->own_core);
	return stays_open(file) ? file : NULL;
}

void file_notify(struct file *file, unsigned int events)
{
	lock_take(&file->guard);
	for_each_item(watcher, &file->watchers, struct watcher, link)
		if (events & (watcher->events | ALWAYS_REPORTED | POLLNVAL))
			watcher->notify(watcher, events);
	lock_give(&file->guard);
}

static void wake_sleeper(struct watcher *watcher, unsigned int events)
{
	(void)events;
	thread_wake(OWNER_OF(watcher, struct sleeper, watcher)->thread);
}

void sleeper_attach(struct sleeper *sleeper, struct file *file, unsigned int events)
{
	*sleeper = (struct sleeper){ { .events = events, .notify = wake_sleeper },
				     current,
				     file_hold(file) };
	lock_take(&file->guard);
	list_add_before(&file->watchers, &sleeper->watcher.link);
	lock_give(&file->guard);
}

bool sleeper_detach(struct sleeper *sleeper)
{
	lock_take(&sleeper->file->guard);
	list_remove(&sleeper->watcher.link);
	lock_give(&sleeper->file->guard);
	return stays_open(sleeper->file);
}

/* One with no owner may have become ready on another core since the caller looked. */
static long sleep_unless_ready(struct file *file, unsigned int events, uint64_t deadline)
{
	if (file->core || !(file_events(file) & (events | ALWAYS_REPORTED)) || signal_is_pending())
		return thread_sleep(deadline);
	thread_yield();
	return 0;
}

APART long file_wait(struct file *file, unsigned int events)
{
	struct sleeper sleeper;
	uint64_t patience;
	long result;

	if (file->flags & O_NONBLOCK)
		return -EAGAIN;
	patience = file->type->patience ? file->type->patience(file, events) : 0;
	sleeper_attach(&sleeper, file, events);
	result = sleep_unless_ready(file, events, patience ? deadline_after(patience) : NEVER);
	file_visit(file);
	if (!sleeper_detach(&sleeper))
		return -EBADF;
	if (result == -EINTR && !patience)
		return -ERESTARTABLE;
	return result == -ETIMEDOUT ? -EAGAIN : result;
}
