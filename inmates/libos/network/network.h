/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The network below the sockets. Each core has an instance of the stack, and the first core also
 * has the NIC. The rules of cloister/net.h hold: what a call has queued leaves when it is flushed.
 */
#ifndef LIBOS_NETWORK_H
#define LIBOS_NETWORK_H

#include "../../net/embedded/embedded.h"
#include "base/base.h"

#define LOOPBACK_INDEX 1
#define NIC_INDEX      2
/* As Linux's net.ipv4.ip_local_port_range. */
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS	     28232

struct core;
struct flow;

/* The first core writes this, and all read it. */
struct network {
	bool has_nic;
	struct nic_traits traits;
	struct addressing addresses;
	uint32_t address_changes;
};

extern struct network network;

static inline bool ip_is_same(const struct in6_addr *one, const struct in6_addr *other)
{
	return IN6_ARE_ADDR_EQUAL(one, other);
}

static inline bool address_is_same(const struct net_address *one, const struct net_address *other)
{
	return one->port == other->port && ip_is_same(&one->ip, &other->ip);
}

/* Takes the cell's nic the first time, which may sleep. With no nic there is only loopback. */
void network_open(void);
/* Starts this core's stack if need be, and returns whether it has one. */
bool network_enter(void);
/* One round, which runs the stack's handlers. */
void network_poll(void);
void network_flush(void);
/* The same, but a program that is behind has its replies leave together. */
void network_flush_reply(void);
/* At the next poll, which comes within some milliseconds. */
void network_flush_soon(void);
/* With the next round, however many polls may come before that. */
void network_flush_later(void);

/* The core that takes a port's packets, and has its sockets. */
struct core *port_core(uint16_t port);
/* For a port of this core; the connection may have moved to another. */
bool connection_exists(uint16_t port, const struct net_address *peer);
/* After net_can_leave(). `*flow` starts as NULL. Returns false if it stays. */
bool connection_move(struct net_connection *connection, struct flow **flow, struct core *to);
/* Takes in the connections that have been moved to this core. */
void network_settle(void);

#endif
