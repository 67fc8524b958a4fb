// SPDX-License-Identifier: GPL-2.0-only
/* Serves <cloister/link-requests.h>. */
#include <cloister/link-requests.h>

#include "worker.h"

static int latency(void *context, const struct cloister_requests_latency_request *request,
		   struct cloister_requests_latency_reply *reply)
{
	struct port *port = context;

	(void)reply;
	port->usage->latency_ns = request->nanoseconds;
	__atomic_add_fetch(&port->usage->latency_reports, 1, __ATOMIC_RELEASE);
	return 0;
}

static enum progress step(void *context)
{
	static const struct cloister_requests_server calls = { .latency = latency };
	struct port *port = context;

	return cloister_requests_serve(&port->end.ring, &calls, port);
}

void requests_serve(struct port *port, const char *cell)
{
	(void)cell;
	port_serve(port, &(struct server){ .step = step, .context = port });
}
