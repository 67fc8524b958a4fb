/* SPDX-License-Identifier: GPL-2.0-only */
/* The store as a whole: its settings, its health, and its share of each round of the event loop. */
#ifndef STORE_SERVER_STORE_H
#define STORE_SERVER_STORE_H

#include <caladan.h>
#include <cloister/net.h>

#include "base/bytes.h"

#define REDIS_VERSION "7.0.15" /* whose behaviour it follows */
/* Memory outside the two accounts: the log's buffers, and the clients' own structures. */
#define STORE_OVERHEAD (16 * MIB)

struct settings {
	struct bytes password; /* empty: open to all */
	size_t max_clients;
	uint16_t port;
};

enum store_health {
	STORE_WELL,
	STORE_RESTING,	/* after a disk error: it serves reads, and soon tries writes again */
	STORE_UNLOADED, /* the log cannot be read either */
};

extern struct settings settings;
extern enum store_health store_health;
extern uint64_t store_opened_us, store_expired_keys;

/* Loads the data. On failure it has said why on stderr. */
bool store_open(struct caladan_area *area);
/* Drops the clients, and makes all that was written durable. */
void store_close(void);
/* Commits, releases replies and does background work. Returns whether it found any. */
bool store_poll(void);
/* Does what depends on time. Returns after how many microseconds it is due again. */
uint64_t store_tick(void);

#endif
