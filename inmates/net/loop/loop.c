// SPDX-License-Identifier: BSD-2-Clause
/* The event loop: rounds of packets, timers and pollers, and the decision when to sleep. */
#define _GNU_SOURCE
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend.h"

#define RECEIVED (NET_WAITING << 1)

/* No-ops by which ci/emulator/exit-meter.c tells what ran since the last one: "WORK" and "IDLE". */
#define mark_work()	  __asm__ volatile("nopl 0x4b524f57(%rax)")
#define mark_empty_poll() __asm__ volatile("nopl 0x454c4449(%rax)")

int net_epoll = -1;

static struct net_options settings;
static struct net_poller *pollers;
static struct net_timer *timers; /* the earliest first */
static uint64_t now_us;
static volatile sig_atomic_t stopping;
static int stop_doorbell = -1;

int net_complain(int error, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	return -error;
}

static int watch_doorbell(int doorbell)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(net_epoll, EPOLL_CTL_ADD, doorbell, &event) ? -errno : 0;
}

int net_open(const struct net_options *options)
{
	int result;

	if (net_epoll >= 0)
		return net_complain(EALREADY, "the network can be opened only once");
	if (options)
		settings = *options;
	settings.max_connections = settings.max_connections ?: NET_DEFAULT_CONNECTIONS;
	settings.spin_us = settings.spin_us ?: NET_DEFAULT_SPIN_US;

	net_epoll = epoll_create1(EPOLL_CLOEXEC);
	stop_doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (net_epoll < 0 || stop_doorbell < 0 || watch_doorbell(stop_doorbell))
		return net_complain(errno, "cannot set up the event loop: %s", strerror(errno));

	result = net_backend_open(&settings);
	if (!result)
		now_us = net_backend_clock_us();
	return result;
}

uint64_t net_now_us(void)
{
	return now_us;
}

int net_poller_add(struct net_poller *poller)
{
	struct net_poller **end = &pollers;
	int result = poller->doorbell == NET_NO_DOORBELL ? 0 : watch_doorbell(poller->doorbell);

	if (result)
		return result;
	while (*end)
		end = &(*end)->next;
	poller->next = NULL;
	*end = poller;
	return 0;
}

void net_timer_stop(struct net_timer *timer)
{
	struct net_timer **place = &timers;

	if (!timer->due_us)
		return;
	while (*place != timer)
		place = &(*place)->next;
	*place = timer->next;
	timer->due_us = 0;
}

void net_timer_start(struct net_timer *timer, uint64_t delay_us)
{
	struct net_timer **place = &timers;

	net_timer_stop(timer);
	/* Never in this round, or a timer that starts itself would hold the loop. */
	timer->due_us = now_us + (delay_us ?: 1);
	while (*place && (*place)->due_us <= timer->due_us)
		place = &(*place)->next;
	timer->next = *place;
	*place = timer;
}

static __attribute__((noinline)) void run_timers(void)
{
	while (timers && timers->due_us <= now_us) {
		struct net_timer *timer = timers;

		net_timer_stop(timer);
		timer->expired(timer);
	}
	mark_work();
}

/* Returns the union of their activities. */
static unsigned int run_pollers(void)
{
	unsigned int activities = NET_IDLE;

	for (struct net_poller *poller = pollers; poller; poller = poller->next)
		activities |= poller->poll(poller);
	return activities;
}

/* Returns the pollers' activities, and RECEIVED. */
static inline unsigned int run_round(void)
{
	unsigned int found;

	now_us = net_backend_clock_us();
	found = net_backend_receive() ? RECEIVED : 0;
	if (timers && timers->due_us <= now_us)
		run_timers();
	found |= run_pollers();
	net_backend_flush();
	if (found & (RECEIVED | NET_BUSY))
		mark_work();
	else
		mark_empty_poll();
	return found;
}

bool net_step(void)
{
	return run_round() & (RECEIVED | NET_BUSY);
}

static int ms_to_next_timer(void)
{
	uint64_t ms;

	if (!timers)
		return -1;
	ms = (timers->due_us - now_us + US_PER_MS - 1) / US_PER_MS;
	return ms < INT_MAX ? ms : INT_MAX;
}

static __attribute__((noinline)) void sleep_until_work(void)
{
	bool idle = true;

	for (struct net_poller *poller = pollers; poller; poller = poller->next)
		if (poller->arm)
			idle &= poller->arm(poller);
	if (idle)
		net_backend_sleep(ms_to_next_timer());
	for (struct net_poller *poller = pollers; poller; poller = poller->next)
		if (poller->disarm)
			poller->disarm(poller);
	if (idle) /* else this was only part of polling */
		mark_work();
}

void net_run(void)
{
	uint64_t spin_until_us = 0;
	eventfd_t rings;

	while (!stopping) {
		unsigned int found = run_round();

		if (settings.never_sleep || found & ~RECEIVED || (found && settings.spin_us))
			spin_until_us = 0;
		else if (!spin_until_us && settings.spin_us)
			spin_until_us = now_us + settings.spin_us;
		else if (now_us >= spin_until_us && !stopping)
			sleep_until_work();
	}
	stopping = false;
	eventfd_read(stop_doorbell, &rings);
}

void net_stop(void)
{
	int saved_errno = errno;

	stopping = true;
	eventfd_write(stop_doorbell, 1);
	errno = saved_errno;
}
