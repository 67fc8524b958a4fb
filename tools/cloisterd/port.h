/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Root's end of a served link, in a process that may be killed at any instruction. Its successor
 * answers each request exactly once, though it may carry out the last one again.
 */
#ifndef CLOISTERD_PORT_H
#define CLOISTERD_PORT_H

#include "daemon.h"
#include "mapped_link.h"

struct port {
	struct mapped_link end;
	struct usage *usage; /* in the first frame of the state file */
	uint64_t cpu_charged_ns;
	int64_t next_charge;
};

enum progress {
	PROGRESS_BROKEN = CLOISTER_RING_BROKEN,
	PROGRESS_NONE,
	PROGRESS_MADE,
};

struct server {
	enum progress (*step)(void *context); /* serves at most one request */
	void (*forget)(void *context);	      /* the session is over; may be NULL */
	void *context;
	/* If not NULL: runs before each sleep and gives its time-out. `news` can end it too. */
	int (*attend)(void *context);
	int news;
};

/* Orders stores to a state file against a kill. */
#define kill_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* The rest of that file is the protocol's. */
static inline void *port_kept_state(const struct port *port)
{
	return (uint8_t *)port->usage + CLOISTER_FRAME_SIZE;
}

/* One step, with the new session that a broken ring needs. */
enum progress port_step(struct port *port, const struct server *server);
/* Now and then adds this process's time, and that of its dead children, to the cell's account. */
void port_charge_time(struct port *port);
/* Returns when the link is gone. */
void port_serve(struct port *port, const struct server *server);

#endif
