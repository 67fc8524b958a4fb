/* SPDX-License-Identifier: BSD-2-Clause */
/* The two ends of a test's connections. Each sends a known stream and checks the one it gets. */
#ifndef NET_TESTS_PEERS_H
#define NET_TESTS_PEERS_H

#include <setjmp.h>
#include <stdarg.h>

#include <cloister/net.h>

#include <cmocka.h>

#include "../loop/backend.h"

#define TEST_PORT 700 /* never a client's own, which the mirror would join to itself */
#define KIB	  1024UL

struct peer {
	struct net_connection *connection; /* NULL once it is gone */
	size_t to_send, sent, received;
	bool pause_at_once, close_when_sent, shut_down_when_sent;
	bool opened, finished, paused, blocked;
	int error;
};

/* Servers are numbered in the order of acceptance, and start as copies of the template. */
extern struct peer *clients, *servers, server_template;
extern size_t accepted;
extern bool check_streams;
extern struct net_address server_address;

/* Listens, and forgets the last test's peers. */
void peers_start(const char *ip, size_t count);
struct net_address listening_address(void);
void peers_stop(void);
void peer_connect(struct peer *peer);
void peer_send(struct peer *peer, size_t more);
void peer_resume(struct peer *peer);
void peer_close(struct peer *peer);

void run_for_ms(uint64_t ms);
/* One millisecond of waiting that started at @start_us; fails the test once it is too long. */
void run_a_little(uint64_t start_us);
extern unsigned int patience_s;

#define run_until(condition)                                  \
	for (uint64_t start_us = net_now_us(); !(condition);) \
	run_a_little(start_us)

#endif
