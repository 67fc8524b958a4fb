// SPDX-License-Identifier: BSD-2-Clause
/*
 * epoll. An interest is on the ready list while its file may have events; a wait finds out. An
 * epoll has no owner. Locks are taken in this order: `parting_lock`, a file's guard, an epoll's
 * lock, and that of an epoll in it.
 */
#include <sys/epoll.h>

#include "files/file.h"
#include "threads/thread.h"

#define MAX_NESTING 4

struct epoll {
	struct file file;
	struct lock lock; /* of the lists, and of the interests in them */
	struct list interests, ready;
};

struct interest {
	struct watcher watcher;
	struct list link, ready_link;
	struct epoll *epoll;
	struct file *file;
	int descriptor;
	bool spent; /* by EPOLLONESHOT */
	epoll_data_t data;
};

unsigned int files_in_backlog;

static const struct file_type epoll_type;

static struct epoll *epoll_of(struct file *file)
{
	return OWNER_OF(file, struct epoll, file);
}

/* With its file's guard. */
static APART void forget(struct interest *interest)
{
	list_remove(&interest->watcher.link);
	lock_take(&interest->epoll->lock);
	list_remove(&interest->link);
	list_remove(&interest->ready_link);
	lock_give(&interest->epoll->lock);
	heap_give(interest);
}

static void notice(struct watcher *watcher, unsigned int events)
{
	struct interest *interest = OWNER_OF(watcher, struct interest, watcher);
	struct epoll *epoll = interest->epoll;

	if (events & POLLNVAL) {
		forget(interest);
		return;
	}
	lock_take(&epoll->lock);
	if (!list_holds(&interest->ready_link))
		list_add_before(&epoll->ready, &interest->ready_link);
	lock_give(&epoll->lock);
	/* Whoever begins to watch takes the lock next, and looks for itself. */
	if (!list_is_empty(&epoll->file.watchers))
		file_notify(&epoll->file, READABLE);
}

static unsigned int events_of(const struct interest *interest)
{
	if (interest->spent)
		return 0;
	return file_events(interest->file) & (interest->watcher.events | ALWAYS_REPORTED);
}

static unsigned int epoll_events(struct file *file)
{
	struct epoll *epoll = epoll_of(file);
	unsigned int events = 0;

	lock_take(&epoll->lock);
	for_each_item(interest, &epoll->ready, struct interest, ready_link) {
		if (events_of(interest)) {
			events = READABLE;
			break;
		}
	}
	lock_give(&epoll->lock);
	return events;
}

static void close_epoll(struct file *file)
{
	lock_take(&parting_lock);
	for_each_item(interest, &epoll_of(file)->interests, struct interest, link) {
		struct file *watched = interest->file;

		lock_take(&watched->guard);
		forget(interest);
		lock_give(&watched->guard);
	}
	lock_give(&parting_lock);
}

static const struct file_type epoll_type = { .events = epoll_events, .close = close_epoll };

long sys_epoll_create1(int flags)
{
	struct epoll *epoll;

	if (flags & ~EPOLL_CLOEXEC)
		return -EINVAL;
	epoll = file_create(&epoll_type, sizeof(*epoll), O_RDWR);
	if (epoll) {
		epoll->file.core = NULL;
		list_init(&epoll->interests);
		list_init(&epoll->ready);
	}
	return descriptor_add(epoll, flags);
}

long sys_epoll_create(int size)
{
	return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}

static struct interest *find(const struct epoll *epoll, struct file *file, int descriptor)
{
	for_each_item(watcher, &file->watchers, struct watcher, link) {
		struct interest *interest = OWNER_OF(watcher, struct interest, watcher);

		if (watcher->notify == notice && interest->epoll == epoll &&
		    interest->descriptor == descriptor)
			return interest;
	}
	return NULL;
}

/* Whether the file watches `epoll`, or nests too deeply to tell. */
static bool leads_to(struct file *file, const struct epoll *epoll, int depth)
{
	bool leads = false;

	if (file->type != &epoll_type)
		return false;
	if (file == &epoll->file || depth == MAX_NESTING)
		return true;
	lock_take(&epoll_of(file)->lock);
	for_each_item(interest, &epoll_of(file)->interests, struct interest, link)
		leads = leads || leads_to(interest->file, epoll, depth + 1);
	lock_give(&epoll_of(file)->lock);
	return leads;
}

static long change(struct interest *interest, struct epoll_event event)
{
	struct epoll *epoll = interest->epoll;

	lock_take(&epoll->lock);
	if (!list_holds(&interest->link))
		list_add_before(&epoll->interests, &interest->link);
	interest->watcher.events = event.events;
	interest->data = event.data;
	interest->spent = false;
	lock_give(&epoll->lock);
	if (events_of(interest))
		notice(&interest->watcher, 0);
	return 0;
}

static long add(struct epoll *epoll, struct file *file, int descriptor, struct epoll_event event)
{
	struct interest *interest = heap_take(sizeof(*interest));

	if (!interest)
		return -ENOMEM;
	interest->watcher.notify = notice;
	interest->epoll = epoll;
	interest->file = file;
	interest->descriptor = descriptor;
	list_add_before(&file->watchers, &interest->watcher.link);
	return change(interest, event);
}

/* With the file's guard. */
static long control(struct epoll *epoll, int operation, struct file *file, int descriptor,
		    struct epoll_event event)
{
	struct interest *interest = find(epoll, file, descriptor);

	if (operation == EPOLL_CTL_ADD)
		return interest ? -EEXIST : add(epoll, file, descriptor, event);
	if (operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL)
		return -EINVAL;
	if (!interest)
		return -ENOENT;
	if (operation == EPOLL_CTL_MOD)
		return change(interest, event);
	forget(interest);
	return 0;
}

static long check_pair(struct file *epoll, int operation, struct file *file)
{
	if (!epoll || !file)
		return -EBADF;
	if (!file->type->events)
		return -EPERM;
	if (epoll->type != &epoll_type || file == epoll)
		return -EINVAL;
	return operation == EPOLL_CTL_ADD && leads_to(file, epoll_of(epoll), 0) ? -ELOOP : 0;
}

long sys_epoll_ctl(int epoll_descriptor, int operation, int descriptor,
		   const struct epoll_event *given)
{
	struct epoll_event event = operation == EPOLL_CTL_DEL ? (struct epoll_event){ 0 } : *given;
	struct file *epoll = file_of(epoll_descriptor), *file = file_take(descriptor);
	long result = check_pair(epoll, operation, file);

	if (!result) {
		lock_take(&file->guard);
		result = control(epoll_of(epoll), operation, file, descriptor, event);
		lock_give(&file->guard);
	}
	file_release(file);
	return result;
}

/* A level-triggered interest that has been reported goes to the back, so that none starves. */
static long collect(struct epoll *epoll, struct epoll_event *events, int most)
{
	const struct list *last, *link = &epoll->ready;
	long count = 0;

	lock_take_exposed(&epoll->lock);
	last = epoll->ready.previous;
	while (link != last && count < most) {
		struct interest *interest =
			OWNER_OF(epoll->ready.next, struct interest, ready_link);
		unsigned int happened = events_of(interest);

		if (happened) {
			events[count++] = (struct epoll_event){ happened, interest->data };
			interest->spent = interest->watcher.events & EPOLLONESHOT;
		}
		link = &interest->ready_link;
		list_remove(&interest->ready_link);
		if (happened && !(interest->watcher.events & (EPOLLET | EPOLLONESHOT)))
			list_add_before(&epoll->ready, &interest->ready_link);
	}
	lock_give_exposed(&epoll->lock);
	files_in_backlog = count >= BACKLOG ? count : 0;
	return count;
}

static APART long wait_until(struct epoll *epoll, struct epoll_event *events, int most,
			     uint64_t deadline)
{
	long count, slept = 0;

	do {
		struct sleeper sleeper;

		sleeper_attach(&sleeper, &epoll->file, READABLE);
		if (!epoll_events(&epoll->file))
			slept = thread_sleep(deadline);
		if (!sleeper_detach(&sleeper))
			return -EBADF;
	} while (!(count = collect(epoll, events, most)) && !slept);
	return count || slept == -ETIMEDOUT ? count : slept;
}

/* The time-out is in nanoseconds, or negative for none. The clock is read only to sleep. */
static HOT long wait_for(int descriptor, struct epoll_event *events, int most, long timeout)
{
	struct epoll *epoll = file_of_type(descriptor, &epoll_type);
	uint64_t deadline;
	long count;

	if (!epoll || most <= 0)
		return file_glimpse(descriptor) ? -EINVAL : -EBADF;
	services_poll(false);
	count = collect(epoll, events, most);
	if (count || !timeout)
		return count;
	deadline = timeout < 0 ? NEVER : deadline_after(timeout);
	if (thread_linger(&epoll->ready, deadline))
		count = collect(epoll, events, most);
	return count ?: wait_until(epoll, events, most, deadline);
}

long sys_epoll_wait(int descriptor, struct epoll_event *events, int most, int timeout)
{
	return wait_for(descriptor, events, most, timeout * (long)MILLISECOND);
}

long sys_epoll_pwait(int descriptor, struct epoll_event *events, int most, int timeout,
		     const signal_set *mask, size_t mask_size)
{
	long result = signals_block_temporarily(mask, mask_size);

	return result ?: sys_epoll_wait(descriptor, events, most, timeout);
}

long sys_epoll_pwait2(int descriptor, struct epoll_event *events, int most,
		      const struct timespec *timeout, const signal_set *mask, size_t mask_size)
{
	long duration = timeout ? from_timespec(timeout) : -1;

	if (timeout && duration < 0)
		return duration;
	return signals_block_temporarily(mask, mask_size)
		       ?: wait_for(descriptor, events, most, duration);
}
