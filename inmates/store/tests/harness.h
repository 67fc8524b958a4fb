/* SPDX-License-Identifier: GPL-2.0-only */
/* The whole store on a simulated disk, with clients that are plain memory and a clock to set. */
#ifndef STORE_TESTS_HARNESS_H
#define STORE_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <caladan/simulator.h>
#include <cloister/net.h>
#include <cmocka.h>

#include "base/bytes.h"

struct peer {
	struct net_connection connection;
	size_t length;
	char received[64 * KIB]; /* as a string */
};

extern struct caladan_simulator *disk;
extern uint64_t now_us;

/* Everything random follows from @seed. */
void disk_create(size_t size, uint64_t seed);
uint64_t pick(uint64_t limit);
bool power_on(void);
/* Cuts the power, unless it is cut already. */
void power_off(void);
/* Polls until all is durable and no pass is running, or the power is cut. */
void settle(void);

void peer_connect(struct peer *peer);
void peer_send_bytes(struct peer *peer, struct bytes bytes);
/* Sends one inline command. */
PRINTF(2) void peer_send(struct peer *peer, const char *format, ...);
/* Checks and forgets what it has received. */
void peer_expect(struct peer *peer, const char *start);
void peer_forget(struct peer *peer);

/* Of all that clients can see. It depends on no order and no secret. */
uint64_t digest_of_data(void);

#endif
