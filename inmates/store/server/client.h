/* SPDX-License-Identifier: GPL-2.0-only */
/* A client's connection: its requests are served in order, and its replies leave in order. */
#ifndef STORE_SERVER_CLIENT_H
#define STORE_SERVER_CLIENT_H

#include <cloister/net.h>
#include <sys/queue.h>

#include "data/watch.h"
#include "server/request.h"

/* Replies that wait for a transaction to become durable. */
struct hold {
	uint64_t transaction;
	size_t size, replies;
};

enum client_state {
	CLIENT_OPEN,
	CLIENT_CLOSING, /* it gets the replies so far, and what it sends is dropped */
	CLIENT_GONE,	/* and is freed at the end of the round */
};

/* Between MULTI and EXEC */
struct transaction {
	bool open, spoiled, writes, grows;
	struct buffer requests;
	size_t count, size;
	size_t most_arguments; /* that the parser needs room for */
	struct watches watches;
};

struct client {
	struct net_connection *connection;
	enum client_state state;
	bool authenticated;
	bool paused;   /* it has too many replies to read */
	bool finished; /* it has sent its last byte */
	bool blocked;  /* its first request is still in the input, and waits for a key */
	unsigned int database;
	struct buffer input;
	struct parse_progress progress;

	struct buffer output; /* what may be sent, then the two holds */
	size_t sendable;
	struct hold holds[2];

	struct transaction transaction;
	struct watches awaited;
	int64_t deadline_ms;
	struct buffer name;
	uint64_t id;
	TAILQ_ENTRY(client) link, held_link;
	LIST_ENTRY(client) blocked_link;
};

TAILQ_HEAD(client_list, client);

struct clients {
	struct client_list all;
	size_t count;
	uint64_t accepted, rejected, evicted;
};

extern struct clients clients;
extern const struct net_tcp_handlers client_handlers;

/* Serves the requests that wait in its input. */
void client_resume(struct client *client);
/* Resets the connection. */
void client_drop(struct client *client);
/* As after connecting. */
void client_reset(struct client *client);
bool clients_evict_largest(size_t size);
void clients_free_gone(void);

#endif
