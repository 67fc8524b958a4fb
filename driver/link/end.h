/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One end of a link, as the kernel sees it in root and in a Linux cell alike. cloister-link.ko
 * keeps the ends. In a cell it finds them in the directory; in root cloister.ko hands them over.
 *
 * To sleep until the peer has sent something:
 *
 *	wait_event(end->waiters, (link_await_data(end), there_is_data() || link_is_gone(end)));
 */
#ifndef CLOISTER_LINK_END_H
#define CLOISTER_LINK_END_H

#include <linux/kref.h>
#include <linux/wait.h>
#include <cloister/link.h>
#include <cloister/ring.h>

struct link_end;

/* What runs on an end. The table in ends.c says which does where. */
struct link_protocol {
	/* The ring is open, and the bell not armed. May sleep, but never waits for the peer. */
	int (*attach)(struct link_end *end);
	/* The armed bell has rung, or the peer's state has changed. May be in an interrupt. */
	void (*wake)(struct link_end *end);
	/* The link is gone, and wake() has returned for the last time. Sleeps as attach() may. */
	void (*detach)(struct link_end *end);
};

struct link_end {
	struct cloister_ring ring; /* for the protocol, under locks of its own */
	void *state;		   /* the protocol's too */
	wait_queue_head_t waiters; /* woken whenever wake() is due */
	unsigned int peer_stops;   /* how often the peer has stopped */

	/* Whoever adds the end fills these in. Only `link.peer_state` changes afterwards. */
	struct cloister_link link; /* in root, `peer` is the cell and `name` is the cell's for it */
	void *memory;		   /* all of the link, for as long as the end has a reference */
	u32 *bell;		   /* the word to arm */

	/* These two are needed only from the removal on. */
	void (*release)(struct link_end *end); /* may sleep */
	struct module *owner;		       /* of that, unless it is this one */

	/* ends.c */
	struct kref references;
	struct list_head all;
	const struct link_protocol *protocol;
	spinlock_t arm_lock;
	int armed;
};

/* For protocols. All but the last three may be called in an interrupt. */

bool link_in_root(void);
/* Asks for one wake() at the peer's next ring. Look at the ring once more afterwards. */
void link_arm(struct link_end *end);
void link_ring(struct link_end *end);
void link_get(struct link_end *end);
/* Returns a reference to the first end with that peer and protocol, or NULL. */
struct link_end *link_find(const char *peer, enum cloister_protocol protocol);
void link_put(struct link_end *end);
/* Calls `visit` for each end that runs the protocol. None comes or goes meanwhile. */
void link_visit(const struct link_protocol *protocol,
		void (*visit)(struct link_end *end, void *context), void *context);

static inline bool link_is_gone(const struct link_end *end)
{
	return READ_ONCE(end->link.peer_state) == CLOISTER_PEER_GONE;
}

static inline void link_await_data(struct link_end *end)
{
	link_arm(end);
	cloister_ring_await_data(&end->ring);
}

static inline void link_await_room(struct link_end *end)
{
	link_arm(end);
	cloister_ring_await_room(&end->ring);
}

static inline void link_produced(struct link_end *end)
{
	if (cloister_ring_peer_awaits_data(&end->ring))
		link_ring(end);
}

static inline void link_consumed(struct link_end *end)
{
	if (cloister_ring_peer_awaits_room(&end->ring))
		link_ring(end);
}

/* The answer to CLOISTER_RING_BROKEN, while nobody else sends or receives. */
static inline void link_reopen(struct link_end *end)
{
	cloister_ring_open(&end->ring);
	link_ring(end);
}

/* For whoever provides ends. Its reference lasts from a successful add to the removal. */

int link_end_add(struct link_end *end);
void link_end_set_peer_state(struct link_end *end, enum cloister_peer_state state);
void link_end_remove(struct link_end *end);
/* From the bells' interrupt. Returns whether any had rung. */
bool link_answer_bells(void);
/* The name of the end's network interface, or "". */
const char *link_interface_name(const struct link_end *end);

#endif
