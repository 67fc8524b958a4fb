// SPDX-License-Identifier: GPL-2.0-only
/* The loop of a server that answers requests in order. */
#include <poll.h>
#include <sys/resource.h>
#include <time.h>

#include "port.h"

/* A client with more to ask does so within about this long, which then costs it no exit. */
#define LINGER_NS	   (50 * NS_PER_US)
#define CHARGE_INTERVAL_MS 10

enum progress port_step(struct port *port, const struct server *server)
{
	enum progress progress = server->step(server->context);

	if (progress == PROGRESS_MADE) {
		port->usage->requests++;
		mapped_link_wake_peer(&port->end);
	}
	if (progress == PROGRESS_BROKEN) {
		if (server->forget)
			server->forget(server->context);
		mapped_link_reopen(&port->end);
	}
	return progress;
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

void port_charge_time(struct port *port)
{
	struct rusage children;
	uint64_t total;

	if (now_ms() < port->next_charge)
		return;
	port->next_charge = now_ms() + CHARGE_INTERVAL_MS;
	getrusage(RUSAGE_CHILDREN, &children);
	total = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + ns_of(children.ru_utime) +
		ns_of(children.ru_stime);
	port->usage->cpu_ns += total - port->cpu_charged_ns;
	port->cpu_charged_ns = total;
}

static bool linger(struct port *port, const struct server *server)
{
	uint64_t until = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;

	while (port_step(port, server) == PROGRESS_NONE) {
		if (clock_ns(CLOCK_MONOTONIC) > until)
			return false;
		__builtin_ia32_pause();
	}
	return true;
}

/* Returns false if the link is gone. */
static bool sleep_unless_asked(struct port *port, const struct server *server)
{
	struct pollfd files[] = { { port->end.device, POLLIN, 0 }, { server->news, POLLIN, 0 } };
	int timeout = server->attend ? server->attend(server->context) : -1;
	struct cloister_ring *ring = &port->end.ring;
	bool blocked = cloister_ring_data(ring, 1) > 0;

	mapped_link_arm(&port->end, blocked);
	if (port_step(port, server) != PROGRESS_NONE)
		return true;
	/* A request has come just now, and its reply waits for room that was not asked for. */
	if (!blocked && cloister_ring_data(ring, 1) > 0)
		return true;
	return poll(files, server->attend ? 2 : 1, timeout) < 0 ||
	       !(files[0].revents & (POLLHUP | POLLNVAL));
}

void port_serve(struct port *port, const struct server *server)
{
	do
		port_charge_time(port);
	while (linger(port, server) || sleep_unless_asked(port, server));
}
