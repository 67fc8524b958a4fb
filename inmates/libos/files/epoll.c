// SPDX-License-Identifier: BSD-2-Clause
/* epoll. An interest is on the ready list while its file may have events; a wait finds out. */
#include <sys/epoll.h>

#include "files/file.h"
#include "threads/thread.h"

#define MAX_NESTING 4

struct epoll {
	struct file file;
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

static const struct file_type epoll_type;

static struct epoll *epoll_of(struct file *file)
{
	return OWNER_OF(file, struct epoll, file);
}

static void forget(struct interest *interest)
{
	list_remove(&interest->watcher.link);
	list_remove(&interest->link);
	list_remove(&interest->ready_link);
	heap_give(interest);
}

static void notice(struct watcher *watcher, unsigned int events)
{
	struct interest *interest = OWNER_OF(watcher, struct interest, watcher);

	if (events & POLLNVAL) {
		forget(interest);
		return;
	}
	if (!list_holds(&interest->ready_link))
		list_add_before(&interest->epoll->ready, &interest->ready_link);
	file_notify(&interest->epoll->file, READABLE);
}

static unsigned int events_of(const struct interest *interest)
{
	if (interest->spent)
		return 0;
	return file_events(interest->file) & (interest->watcher.events | ALWAYS_REPORTED);
}

static unsigned int epoll_events(struct file *file)
{
	for_each_item(interest, &epoll_of(file)->ready, struct interest, ready_link)
		if (events_of(interest))
			return READABLE;
	return 0;
}

static void close_epoll(struct file *file)
{
	for_each_item(interest, &epoll_of(file)->interests, struct interest, link)
		forget(interest);
}

static const struct file_type epoll_type = { .events = epoll_events, .close = close_epoll };

long sys_epoll_create1(int flags)
{
	struct epoll *epoll;

	if (flags & ~EPOLL_CLOEXEC)
		return -EINVAL;
	epoll = file_create(&epoll_type, sizeof(*epoll), O_RDWR);
	if (epoll) {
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
	if (file->type != &epoll_type)
		return false;
	if (file == &epoll->file || depth == MAX_NESTING)
		return true;
	for_each_item(interest, &epoll_of(file)->interests, struct interest, link)
		if (leads_to(interest->file, epoll, depth + 1))
			return true;
	return false;
}

static long change(struct interest *interest, struct epoll_event event)
{
	interest->watcher.events = event.events;
	interest->data = event.data;
	interest->spent = false;
	if (events_of(interest))
		notice(&interest->watcher, 0);
	return 0;
}

static long add(struct epoll *epoll, struct file *file, int descriptor, struct epoll_event event)
{
	struct interest *interest;

	if (leads_to(file, epoll, 0))
		return -ELOOP;
	interest = heap_take(sizeof(*interest));
	if (!interest)
		return -ENOMEM;
	*interest = (struct interest){
		.watcher.notify = notice, .epoll = epoll, .file = file, .descriptor = descriptor
	};
	list_add_before(&file->watchers, &interest->watcher.link);
	list_add_before(&epoll->interests, &interest->link);
	return change(interest, event);
}

long sys_epoll_ctl(int epoll_descriptor, int operation, int descriptor,
		   const struct epoll_event *event)
{
	struct epoll *epoll = file_of_type(epoll_descriptor, &epoll_type);
	struct file *file = file_of(descriptor);
	struct interest *interest;

	if (!file || !file_of(epoll_descriptor))
		return -EBADF;
	if (!file->type->events)
		return -EPERM;
	if (!epoll || file == &epoll->file)
		return -EINVAL;
	interest = find(epoll, file, descriptor);
	if (operation == EPOLL_CTL_ADD)
		return interest ? -EEXIST : add(epoll, file, descriptor, *event);
	if (operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL)
		return -EINVAL;
	if (!interest)
		return -ENOENT;
	if (operation == EPOLL_CTL_MOD)
		return change(interest, *event);
	forget(interest);
	return 0;
}

/* A level-triggered interest that has been reported goes to the back, so that none starves. */
static long collect(struct epoll *epoll, struct epoll_event *events, int most)
{
	const struct list *last = epoll->ready.previous, *link = &epoll->ready;
	long count = 0;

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
	return count;
}

static long wait_until(int descriptor, struct epoll_event *events, int most, uint64_t deadline)
{
	struct epoll *epoll = file_of_type(descriptor, &epoll_type);
	long count, slept = 0;

	if (!epoll || most <= 0)
		return file_of(descriptor) ? -EINVAL : -EBADF;
	services_poll(false);
	while (!(count = collect(epoll, events, most)) && !slept) {
		struct sleeper sleeper;

		sleeper_attach(&sleeper, &epoll->file, READABLE);
		slept = thread_sleep(deadline);
		if (!sleeper_detach(&sleeper))
			return -EBADF;
	}
	return count || slept == -ETIMEDOUT ? count : slept;
}

long sys_epoll_wait(int descriptor, struct epoll_event *events, int most, int timeout)
{
	return wait_until(descriptor, events, most, deadline_from_milliseconds(timeout));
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
	uint64_t deadline;
	long result = deadline_from_timeout(timeout, &deadline);

	if (!result)
		result = signals_block_temporarily(mask, mask_size);
	return result ?: wait_until(descriptor, events, most, deadline);
}
