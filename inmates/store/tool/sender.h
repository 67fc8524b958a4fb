/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends a trace's requests on one connection, as one of its copies, and at another date. */
#ifndef STORE_TOOL_SENDER_H
#define STORE_TOOL_SENDER_H

#include "tool/tool.h"
#include "tool/trace_file.h"

struct sender {
	struct server server;
	unsigned int database; /* that is selected */
};

/* How much later it is now than when @trace began. */
int64_t sender_date_shift_ms(const struct trace_file *trace);
/* Queues the @events of one request, and returns how many replies will come for that. */
size_t sender_queue(struct sender *sender, struct bytes events, unsigned int copy,
		    int64_t shift_ms);

#endif
