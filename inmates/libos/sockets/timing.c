// SPDX-License-Identifier: BSD-2-Clause
/*
 * The calls of <cloister/socket-timing.h>. A socket's first gives it a watcher, which notes when
 * bytes and room come. So the plain calls and other sockets pay nothing.
 */
#include <cloister/socket-timing.h>

#include "network/network.h"
#include "sockets/internet.h"
#include "time/timer.h"

struct stopwatch {
	struct watcher watcher;
	uint64_t bytes_came, room_came; /* or 0 */
};

long sys_sendmsg(int descriptor, const struct msghdr *message, int flags);
long sys_recvmsg(int descriptor, struct msghdr *message, int flags);

static void note_time(struct watcher *watcher, unsigned int events)
{
	struct stopwatch *stopwatch = OWNER_OF(watcher, struct stopwatch, watcher);

	if (events & POLLIN)
		stopwatch->bytes_came = node_time();
	if (events & POLLOUT)
		stopwatch->room_came = node_time();
	if (events & POLLNVAL) {
		list_remove(&watcher->link);
		heap_give(stopwatch);
	}
}

/* Returns false, with times of 0, if there is no memory for one. */
static bool read_stopwatch(struct file *file, struct stopwatch *reading)
{
	struct stopwatch *found = NULL;

	lock_take(&file->guard);
	for_each_item(watcher, &file->watchers, struct watcher, link)
		if (watcher->notify == note_time)
			found = OWNER_OF(watcher, struct stopwatch, watcher);
	if (!found && (found = heap_take(sizeof(*found)))) {
		*found = (struct stopwatch){ .watcher = { .events = READABLE | WRITABLE,
							  .notify = note_time } };
		list_add_before(&file->watchers, &found->watcher.link);
	}
	*reading = found ? *found : (struct stopwatch){ 0 };
	lock_give(&file->guard);
	return found;
}

/* The socket is looked up afresh, since it may have been closed while the call slept. */
static struct stopwatch reading_after(int descriptor)
{
	struct stopwatch reading = { 0 };
	struct socket *socket;

	if (!socket_find(descriptor, &socket))
		read_stopwatch(&socket->file, &reading);
	return reading;
}

static long send_timed(struct cloister_timed_call *call, bool is_corked, uint64_t start)
{
	long result = sys_sendmsg(call->socket, call->message, call->flags | SEND_LATER);
	uint64_t room_came = reading_after(call->socket).room_came, handed_over = node_time();

	call->timing.queued_ns = MAX(room_came, start) - start;
	if (!is_corked && !(call->flags & MSG_MORE)) {
		network_flush();
		call->timing.flush_ns = node_time() - handed_over;
	}
	return result;
}

static long receive_timed(struct cloister_timed_call *call, uint64_t start)
{
	long result = sys_recvmsg(call->socket, call->message, call->flags);
	uint64_t came = reading_after(call->socket).bytes_came, end = node_time();

	if (result < 0 || !came)
		came = end;
	call->timing.device_ns = MAX(came, start) - start;
	call->timing.queued_ns = MAX(end, came) - came;
	return result;
}

long timing_control(struct socket *socket, unsigned int request, void *argument)
{
	struct cloister_timed_call call;
	struct stopwatch unused;
	long result;

	if (request != CLOISTER_TIMED_SEND && request != CLOISTER_TIMED_RECEIVE)
		return interfaces_control(request, argument);
	call = *(struct cloister_timed_call *)argument;
	call.timing = (struct cloister_socket_timing){ 0 };
	*(struct cloister_timed_call *)argument = call; /* a fault comes before any bytes move */
	if (!read_stopwatch(&socket->file, &unused))
		return -ENOMEM;
	result = request == CLOISTER_TIMED_SEND
			 ? send_timed(&call, socket->options.cork, node_time())
			 : receive_timed(&call, node_time());
	((struct cloister_timed_call *)argument)->timing = call.timing;
	return result;
}
