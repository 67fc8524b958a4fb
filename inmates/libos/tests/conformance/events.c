// SPDX-License-Identifier: BSD-2-Clause
/* Pipes, eventfd, timerfd, and the calls that wait for them. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "conformance.h"

static int events_of(int descriptor)
{
	struct pollfd entry = { descriptor, POLLIN | POLLOUT, 0 };

	return poll(&entry, 1, 0) < 0 ? -1 : entry.revents;
}

static void try_pipe(void)
{
	static char bytes[32 * PAGE];
	int ends[2], count;

	SHOW(syscall(SYS_pipe2, BAD_POINTER, 0));
	SHOW(pipe2(ends, O_NONBLOCK));
	SHOW(read(ends[0], bytes, 1));
	SHOW(events_of(ends[0]));
	SHOW(events_of(ends[1]));
	SHOW(syscall(SYS_write, ends[1], BAD_POINTER, 1));
	SHOW(write(ends[1], bytes, sizeof(bytes)) < (long)sizeof(bytes));
	SHOW(write(ends[1], bytes, 1));
	SHOW(events_of(ends[1]));
	SHOW(read(ends[0], bytes, sizeof(bytes)) > PAGE);
	SHOW(write(ends[1], "abc", 3) + write(ends[1], "de", 2));
	SHOW(ioctl(ends[0], FIONREAD, &count) ?: count);
	SHOW(lseek(ends[0], 0, SEEK_SET));
	SHOW(close(ends[1]));
	SHOW(events_of(ends[0]));
	SHOW(read(ends[0], bytes, 4));
	SHOW(read(ends[0], bytes, 4));
	SHOW(bytes[0]);
	SHOW(read(ends[0], bytes, 4));
	SHOW(close(ends[0]));
	SHOW(events_of(ends[0]));
}

static void try_counters(void)
{
	int plain = eventfd(2, EFD_NONBLOCK), semaphore = eventfd(2, EFD_SEMAPHORE);
	int timer = MAKE(timerfd_create(CLOCK_MONOTONIC, 0));
	struct itimerspec setting = { .it_value.tv_nsec = 2 * MILLISECOND };
	eventfd_t value;

	SHOW(eventfd_write(plain, 3));
	SHOW(read(plain, &value, 4));
	SHOW(eventfd_read(plain, &value) ?: (long)value);
	SHOW(eventfd_read(plain, &value));
	SHOW(eventfd_write(plain, UINT64_MAX));
	SHOW(eventfd_write(plain, UINT64_MAX - 1));
	SHOW(eventfd_write(plain, 1));
	SHOW(events_of(plain));
	SHOW(eventfd_read(semaphore, &value) ?: (long)value);
	SHOW(events_of(semaphore));

	SHOW(events_of(timer));
	SHOW(timerfd_settime(timer, 0, &setting, NULL));
	SHOW(eventfd_read(timer, &value) ?: (long)value);
	SHOW(timerfd_gettime(timer, &setting) ?: setting.it_value.tv_nsec);
	setting = (struct itimerspec){ { 0, MILLISECOND }, { 0, MILLISECOND } };
	SHOW(timerfd_settime(timer, 0, &setting, NULL));
	usleep(5000);
	SHOW(eventfd_read(timer, &value) ?: value >= 4);
	SHOW(timerfd_settime(plain, 0, &setting, NULL));
	SHOW(close(plain) + close(semaphore) + close(timer));
}

static int watch(int epoll, int operation, int descriptor, uint32_t events)
{
	return epoll_ctl(epoll, operation, descriptor,
			 &(struct epoll_event){ events, { .u64 = 42 } });
}

/* The events of the first, or 0. */
static int ready(int epoll, int timeout)
{
	struct epoll_event event = { 0 };
	int count = epoll_wait(epoll, &event, 1, timeout);

	return count == 1 && event.data.u64 == 42 ? (int)event.events : count;
}

static void try_epoll(void)
{
	int epoll = MAKE(epoll_create1(0)), outer = epoll_create(1), source = eventfd(0, 0);
	int file = open("loop", O_RDONLY);

	SHOW(watch(epoll, EPOLL_CTL_MOD, source, EPOLLIN));
	SHOW(watch(epoll, EPOLL_CTL_ADD, source, EPOLLIN));
	SHOW(watch(epoll, EPOLL_CTL_ADD, source, EPOLLIN));
	SHOW(watch(epoll, EPOLL_CTL_ADD, file, EPOLLIN));
	SHOW(watch(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
	SHOW(watch(outer, EPOLL_CTL_ADD, epoll, EPOLLIN));
	SHOW(watch(epoll, EPOLL_CTL_ADD, outer, EPOLLIN));
	SHOW(ready(epoll, 2));
	eventfd_write(source, 1);
	SHOW(ready(outer, -1));
	SHOW(ready(epoll, -1));
	SHOW(ready(epoll, 0));
	SHOW(watch(epoll, EPOLL_CTL_MOD, source, EPOLLIN | EPOLLET));
	SHOW(ready(epoll, 0));
	SHOW(ready(epoll, 0));
	eventfd_write(source, 1);
	SHOW(ready(epoll, 0));
	SHOW(watch(epoll, EPOLL_CTL_MOD, source, EPOLLIN | EPOLLOUT | EPOLLONESHOT));
	SHOW(ready(epoll, 0));
	eventfd_write(source, 1);
	SHOW(ready(epoll, 0));
	SHOW(watch(epoll, EPOLL_CTL_MOD, source, EPOLLIN));
	SHOW(close(source));
	SHOW(ready(epoll, 0));
	SHOW(close(epoll) + close(outer) + close(file));
}

static void try_select(void)
{
	int idle = eventfd(0, 0), busy = eventfd(1, 0);
	fd_set readers, writers;

	FD_ZERO(&readers);
	FD_SET(idle, &readers);
	SHOW(select(idle + 1, &readers, NULL, NULL, &(struct timeval){ 0, 1000 }));
	SHOW(FD_ISSET(idle, &readers));
	FD_SET(idle, &readers);
	FD_SET(busy, &readers);
	writers = readers;
	SHOW(select(busy + 1, &readers, &writers, NULL, NULL));
	SHOW(FD_ISSET(idle, &readers) * 10 + FD_ISSET(busy, &readers));
	SHOW(close(idle) + close(busy));
	SHOW(select(busy + 1, &readers, NULL, NULL, NULL));
}

void try_events(void)
{
	try_pipe();
	try_counters();
	try_epoll();
	try_select();
}
