/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program's end of a link. The same calls serve a bare inmate, a program on the core kernel, and
 * a Linux program in root, in a Linux cell or on the library OS.
 *
 * Only link_open() and the two waits ever wait. While neither side sleeps, moving data takes no
 * exit and no system call. An end or a group belongs to one thread at a time.
 */
#pragma once

#include <stddef.h>

#include <cloister/link.h>
#include <cloister/ring.h>

/* The peer has started again, or broken the ring. What was under way is lost; the end works on. */
#define LINK_RESTARTED CLOISTER_RING_BROKEN
#define LINK_GONE      (-2) /* for good: close the end */

#define LINK_FOREVER UINT64_MAX /* as a time-out, which is in nanoseconds */

/* What to wait for. */
#define LINK_DATA 1 /* a byte to read */
#define LINK_ROOM 2 /* half of the ring to write to, which holds any record */

struct link_end {
	struct cloister_ring ring;
	struct cloister_link about; /* as it was when it was opened */
	uint8_t *memory;	    /* all of the link */
	int handle;		    /* on Linux, its file descriptor */
};

/* A member that is NULL matches anything. Without a name, only `link` nodes are found. */
struct link_query {
	const char *name, *peer, *group;
};

/* Opens a link that is not open yet, and waits for root to make one. False if time runs out. */
bool link_open(struct link_end *end, struct link_query query, uint64_t timeout);
void link_close(struct link_end *end);

/*
 * Sleeps. Returns those of `events` that hold, one of the two errors, or 0 if time runs out. After
 * a 0 the bell is armed, so an event loop on Linux passes no time and then polls `handle`.
 */
int link_wait(struct link_end *end, unsigned int events, uint64_t timeout);

/* Wakes the peer, if it has armed its bell. This is an exit. */
void link_ring(struct link_end *end);
/* Begins a new session, and returns LINK_RESTARTED. */
int link_restart(struct link_end *end);

/* The part of the link that the rings leave free, which both cells can read and write. */
static inline void *link_buffers(const struct link_end *end, uint64_t *size)
{
	*size = end->about.size - cloister_ring_extent(end->about.ring_size);
	return end->memory + cloister_ring_extent(end->about.ring_size);
}

/*
 * These take the result of a call of ring.h's or typed-calls.h's on `end->ring` that has sent, that
 * has received, or both. They wake the peer or begin a new session as needed, and pass it on.
 */

static inline int64_t link_sent(struct link_end *end, int64_t result)
{
	if (__builtin_expect(result > 0 && cloister_ring_peer_awaits_data(&end->ring), false))
		link_ring(end);
	return result < 0 ? link_restart(end) : result;
}

static inline int64_t link_received(struct link_end *end, int64_t result)
{
	if (__builtin_expect(result > 0 && cloister_ring_peer_awaits_room(&end->ring), false))
		link_ring(end);
	return result < 0 ? link_restart(end) : result;
}

static inline int64_t link_served(struct link_end *end, int64_t result)
{
	return result < 0 ? link_restart(end) : link_received(end, link_sent(end, result));
}

/* Messages: 1, 0 if the ring is full or empty, or LINK_RESTARTED. */

static inline int link_send(struct link_end *end, const struct cloister_message *message)
{
	return (int)link_sent(end, cloister_message_send(&end->ring, message));
}

static inline int link_receive(struct link_end *end, struct cloister_message *message)
{
	return (int)link_received(end, cloister_message_receive(&end->ring, message));
}

/* Streams: how many bytes could be moved, or LINK_RESTARTED. */

static inline int64_t link_write(struct link_end *end, const void *bytes, uint64_t size)
{
	return link_sent(end, cloister_ring_write(&end->ring, bytes, size));
}

static inline int64_t link_read(struct link_end *end, void *bytes, uint64_t size)
{
	return link_received(end, cloister_ring_read(&end->ring, bytes, size));
}

/*
 * All links that match a query, for messages. It starts zeroed but for the query, and an empty one
 * means all. Its calls open links as they come and close them as they go, which moves `ends` about.
 */
struct link_group {
	struct link_query query;
	unsigned int count, turn;
	uint64_t changes;
	struct link_end ends[CLOISTER_MAX_LINKS];
};

/* Sends to each whose ring has room, so that one peer that stalls holds up no other. How many? */
unsigned int link_group_send(struct link_group *group, const struct cloister_message *message);
/* Takes a message from each in turn. Returns whose it is, or NULL. */
struct link_end *link_group_receive(struct link_group *group, struct cloister_message *message);
/* Sleeps until a message may have come, or links have come or gone. False if time runs out. */
bool link_group_wait(struct link_group *group, uint64_t timeout);
void link_group_close(struct link_group *group);
