/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A TCP connection: lwIP's control block (PCB) and what we keep around it.
 *
 * lwIP searches its lists of PCBs for each segment, and walks them on each tick. So those lists
 * are kept empty, and lwIP is shown just the PCB that a segment is for, or just those that await a
 * timer. lwIP's events only leave notes here, and the program's calls reach lwIP only at the end
 * of the round, so neither ever runs inside the other.
 */
#ifndef NET_CONNECTION_H
#define NET_CONNECTION_H

#include <lwip/priv/tcp_priv.h>

#include "stack.h"

struct net_listener {
	struct tcp_pcb *pcb;
	const struct net_tcp_handlers *handlers;
	void *context;
	net_gate *gate;
	struct link link;
};

/* What the program has yet to be told. */
enum news {
	NEWS_OPENED = 1 << 0,
	NEWS_BACKLOG = 1 << 1,
	NEWS_FINISHED = 1 << 2,
	NEWS_FAILED = 1 << 3,
	NEWS_ROOM = 1 << 4, /* as soon as there is some */
};

/* What the program has asked for, in rising order. */
enum ending {
	ENDING_NONE,
	ENDING_SHUTDOWN,
	ENDING_ABORT
};

/* The connections that no program owns wait in stages, for a limited time and in limited number. */
struct stage {
	struct link members; /* the oldest first */
	unsigned int count, limit, lifetime_ms;
};

/* Bytes that the program has sent in this round. */
struct outgoing {
	uint8_t *cursor; /* in the last segment */
	size_t room;	 /* after it */
	struct tcp_seg *first, *last;
	uint32_t bytes; /* in all but the last segment */
	uint16_t segments;
};

struct connection {
	struct net_connection public;
	const struct net_tcp_handlers *handlers; /* NULL unless the program owns it */
	struct outgoing outgoing;
	struct pbuf *arrived;
	struct connection *next_in_bucket, **bucket;
	struct link known, unflushed, timed, newsworthy, staged;
	struct stage *stage;
	struct net_listener *listener; /* until it is accepted */
	uint32_t staged_at_ms;
	uint8_t *backlog; /* what came while it was paused */
	uint32_t backlog_length, backlog_size;
	uint32_t withheld; /* of the window, while that is narrow */
	bool *ended;	   /* of one that has come from another instance */
	int error;
	uint8_t news, ending;
	bool alive; /* lwIP has not freed the PCB */
	bool open, paused, narrow;
	struct tcp_pcb pcb;
};

static inline struct connection *connection_of(const struct net_connection *public)
{
	return container_of(public, struct connection, public);
}

/* connections.c */
extern struct stage half_open, lingering;

/* Returns false if that would be one too many. */
bool connection_give(struct connection *connection, const struct net_tcp_handlers *handlers,
		     void *context);
void connection_take_back(struct connection *connection);
struct connection *connection_find(const ip_addr_t *remote, uint16_t remote_port,
				   uint16_t local_port);
/* Once lwIP has filled in the addresses and put the PCB on its list. */
void connection_register(struct connection *connection);
/* @stage may be NULL. */
void connection_enter_stage(struct connection *connection, struct stage *stage);
void connection_watch_timers(struct connection *connection);

/* tcp.c */
struct net_listener *listener_of(const struct tcp_pcb *pcb);
/* For the SYN that lwIP's lower layers are delivering. */
enum admission listener_admits(uint16_t local_port, uint16_t remote_port);
void connection_post(struct connection *connection, enum news news);
/* Calls the handlers that are due. */
void connection_tell(struct connection *connection);
/* Has the end of the round look at it. That is also the only place where one is freed. */
void connection_needs_flush(struct connection *connection);

/* tcp_predict.c; each returns false to leave the step to lwIP. */
/* For a verified segment with @length bytes after a header of the least size. */
bool predict_input(struct connection *connection, struct packet *packet, struct tcp_hdr *header,
		   size_t length);
bool predict_output(struct tcp_pcb *pcb);
bool predict_acknowledgement(struct tcp_pcb *pcb);
/* Whether the only segment, of @length bytes after @header in a packet, may take the next one. */
bool predict_clear_way(const struct tcp_pcb *pcb, struct tcp_hdr *header, size_t length);
void predict_send(struct tcp_pcb *pcb, struct tcp_seg *segment, struct packet *packet);

/* tcp_send.c */
bool outgoing_has_room(const struct connection *connection);
void outgoing_start_header(const struct tcp_pcb *pcb, struct tcp_hdr *header, uint32_t sequence,
			   uint8_t flags);
void outgoing_hand_over(struct connection *connection);
void outgoing_discard(struct connection *connection);

#endif
