// SPDX-License-Identifier: GPL-2.0-only
/* Asks a running cell, one request at a time, and never waits long. */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "export.h"

static size_t request_size(const struct cloister_export_request *request)
{
	switch (request->header.call) {
	case cloister_export_read_file_number:
		return sizeof(request->read_file);
	case cloister_export_read_log_number:
		return sizeof(request->read_log);
	default:
		return sizeof(*request) - sizeof(request->header);
	}
}

/* How much of the buffer the reply claims. */
static uint64_t buffer_used(uint32_t call, const struct cloister_export_reply *reply)
{
	switch (call) {
	case cloister_export_list_number:
		return MIN(reply->list.count, UINT32_MAX) * sizeof(struct cloister_export_entry);
	case cloister_export_read_file_number:
		return reply->read_file.size;
	case cloister_export_read_log_number:
		return reply->read_log.size;
	default:
		return 0;
	}
}

/* Returns 1, 0 if time runs out, or CLOISTER_RING_BROKEN. It looks at least once. */
static int await_reply(struct live_source *live, int64_t deadline,
		       struct cloister_export_reply *reply)
{
	struct mapped_link *end = &live->port->end;
	struct pollfd bell = { end->device, POLLIN, 0 };
	int result;

	do {
		mapped_link_arm(end, false);
		result = cloister_export_next_reply(&end->ring, reply);
		if (result < 0 || (result && reply->header.tag == live->tag))
			return result;
		if (!result)
			poll(&bell, 1, (int)MAX(deadline - now_ms(), 0));
	} while (now_ms() < deadline && !(bell.revents & POLLHUP));
	return 0;
}

/* While an answer is overdue, callers are told at once, so that their waits do not add up. */
static int call(struct live_source *live, struct cloister_export_request *request,
		struct cloister_export_reply *reply, int64_t deadline)
{
	struct cloister_ring *ring = &live->port->end.ring;
	int result = live->is_owed ? await_reply(live, 0, reply) : 1;

	if (result <= 0)
		return result;
	request->header.tag = ++live->tag;
	result = cloister_call_send(ring, request->header, &request->header + 1,
				    request_size(request));
	live->is_owed = result > 0;
	if (result > 0)
		result = await_reply(live, deadline, reply);
	live->is_owed &= !result;
	return result;
}

/* A cell's errno can mislead: ENOSYS, for one, makes Linux never ask again. */
static int honest_error(int status)
{
	return status == -ENOENT || status == -ENOTDIR || status == -ESTALE || status == -ENOMEM
		       ? status
		       : -EIO;
}

static int ask(struct source *source, struct cloister_export_request *request,
	       struct cloister_export_reply *reply)
{
	struct live_source *live = (struct live_source *)source;
	struct mapped_link *end = &live->port->end;
	int64_t deadline = now_ms() + live->patience_ms;
	uint64_t used;
	int result;

	if (!CLOISTER_RING_LOAD(end->ring.peer->session))
		return -ECONNREFUSED;
	while ((result = call(live, request, reply, deadline)) < 0 && now_ms() < deadline) {
		live->is_owed = false;
		mapped_link_reopen(end);
	}
	if (result <= 0)
		return -ETIMEDOUT;
	if (reply->header.status)
		return honest_error(reply->header.status);
	used = buffer_used(request->header.call, reply);
	if (used > sizeof(source->bytes))
		return -EIO;
	memcpy(source->bytes, end->memory + cloister_ring_extent(end->link.ring_size), used);
	return 0;
}

void live_source_init(struct live_source *live, struct port *port, int64_t patience_ms)
{
	live->source.ask = ask;
	live->port = port;
	live->patience_ms = patience_ms;
	/* Beyond those of an earlier worker, whose answer may still come. */
	live->tag = clock_ns(CLOCK_MONOTONIC);
	live->is_owed = false;
}
