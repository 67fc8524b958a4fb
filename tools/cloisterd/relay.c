// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lets several commands share a cell's agent link. Each connection is a job, and each packet on it
 * a call or a reply. The relay only sets and reads their tags.
 */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cloister/link-agent.h>

#include "worker.h"

#define REPLIES_PER_TURN (2 * CLOISTER_AGENT_JOBS)

enum {
	WATCH_BELL,
	WATCH_LISTENER,
	WATCH_JOBS,
	WATCH_COUNT = WATCH_JOBS + CLOISTER_AGENT_JOBS
};

struct relay {
	struct port *port;
	struct cloister_ring *ring;
	int listener;
	uint64_t last_tag;
	struct job {
		int client;
		uint64_t tag; /* 0 for a free job */
	} jobs[CLOISTER_AGENT_JOBS];
};

static struct job *find_job(struct relay *relay, uint64_t tag)
{
	for (size_t i = 0; i < ARRAY_SIZE(relay->jobs); i++)
		if (relay->jobs[i].tag == tag)
			return &relay->jobs[i];
	return NULL;
}

static void drop(struct job *job)
{
	if (job->tag)
		close(job->client);
	job->tag = 0;
}

/* The agent forgets its jobs likewise. */
static void start_over(struct relay *relay)
{
	for (size_t i = 0; i < ARRAY_SIZE(relay->jobs); i++)
		drop(&relay->jobs[i]);
	mapped_link_reopen(&relay->port->end);
}

/* Returns false if there may be more. */
static bool pass_replies(struct relay *relay)
{
	for (int i = 0; i < REPLIES_PER_TURN; i++) {
		struct cloister_agent_reply reply;
		int64_t size = cloister_call_peek(relay->ring, &reply, sizeof(reply));
		const struct job *job;

		if (!size)
			return true;
		if (size < 0 || !cloister_record_finish(relay->ring, size)) {
			start_over(relay);
			break;
		}
		job = reply.header.tag ? find_job(relay, reply.header.tag) : NULL;
		relay->port->usage->bytes_written += size;
		/* A client has room for all that it has asked for. */
		if (job && send(job->client, &reply, MIN((size_t)size, sizeof(reply)),
				MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			shutdown(job->client, SHUT_RDWR);
	}
	return false;
}

static void pass_request(struct relay *relay, struct job *job)
{
	struct cloister_agent_request request;
	ssize_t size = recv(job->client, &request, sizeof(request), MSG_DONTWAIT);

	if (size < 0 && errno == EAGAIN)
		return;
	if (size < (ssize_t)sizeof(request.header)) {
		cloister_agent_end(relay->ring, job->tag, &(struct cloister_agent_end_request){});
		drop(job);
		return;
	}
	request.header.tag = job->tag;
	cloister_call_send(relay->ring, request.header, &request.words,
			   size - sizeof(request.header));
	relay->port->usage->requests++;
	relay->port->usage->bytes_read += size;
}

static void admit(struct relay *relay)
{
	struct job *job = find_job(relay, 0);
	int client = job ? accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC) : -1;

	if (client >= 0)
		*job = (struct job){ client, ++relay->last_tag };
}

static bool has_room(struct relay *relay)
{
	return ring_has_room_for_record(relay->ring, sizeof(struct cloister_agent_request)) > 0;
}

/* Returns false if the link is gone. */
static bool take_turn(struct relay *relay)
{
	struct pollfd files[WATCH_COUNT];
	bool blocked = !has_room(relay), quiet;

	mapped_link_arm(&relay->port->end, blocked);
	quiet = pass_replies(relay) && blocked == !has_room(relay);
	mapped_link_wake_peer(&relay->port->end);
	files[WATCH_BELL] = (struct pollfd){ relay->port->end.device, POLLIN, 0 };
	files[WATCH_LISTENER] =
		(struct pollfd){ find_job(relay, 0) ? relay->listener : -1, POLLIN, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(relay->jobs); i++)
		files[WATCH_JOBS + i] = (struct pollfd){
			relay->jobs[i].tag && !blocked ? relay->jobs[i].client : -1, POLLIN, 0
		};
	poll(files, WATCH_COUNT, quiet ? -1 : 0);

	for (size_t i = 0; i < ARRAY_SIZE(relay->jobs); i++)
		if (files[WATCH_JOBS + i].revents && has_room(relay))
			pass_request(relay, &relay->jobs[i]);
	if (files[WATCH_LISTENER].revents)
		admit(relay);
	return !(files[WATCH_BELL].revents & POLLHUP);
}

void relay_serve(struct port *port, int listener)
{
	struct relay relay = { .port = port, .ring = &port->end.ring, .listener = listener };

	start_over(&relay);
	while (take_turn(&relay))
		port_charge_time(port);
}
