// SPDX-License-Identifier: BSD-2-Clause
/* The event loop: rounds of packets, timers and pollers, and the decision when to sleep. */
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend.h"
#include "marks.h"

#define RECEIVED (NET_WAITING << 1)

static struct net_options settings;
static struct net_poller *pollers;
static volatile sig_atomic_t stopping;
static int stop_doorbell = -1;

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
		net_round_us = net_backend_clock_us();
	return result;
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

	net_round_us = net_backend_clock_us();
	found = net_backend_receive() ? RECEIVED : 0;
	if (net_timers_next_us() <= net_round_us) {
		net_timers_run();
		mark_work();
	}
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

	if (!net_timers)
		return -1;
	ms = (net_timers->due_us - net_round_us + US_PER_MS - 1) / US_PER_MS;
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
			spin_until_us = net_round_us + settings.spin_us;
		else if (net_round_us >= spin_until_us && !stopping)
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
