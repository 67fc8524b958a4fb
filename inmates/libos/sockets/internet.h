/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What TCP and UDP sockets share: addresses, routes and ports.
 *
 * Each port belongs to one core, and a socket moves there when it is bound, so nothing here is
 * locked. What is sent to one of the cell's own addresses goes from socket to socket, with no
 * packet.
 */
#ifndef LIBOS_INTERNET_H
#define LIBOS_INTERNET_H

#include "network/network.h"
#include "sockets/inbox.h"
#include "sockets/socket.h"

/* Among MSG_* flags: the caller will flush the network. Linux's MSG_BATCH is for the same. */
#define SEND_LATER MSG_BATCH

/* A port that sockets are bound to. */
struct port {
	struct list link, sockets;
	uint16_t number;
	int protocol;
	/* The stack's, while it takes the port's packets. */
	struct net_listener *listener;
	struct net_udp *udp;
};

/* IPv4 addresses are IPv4-mapped here, its wildcard too. */
struct inet {
	struct socket socket;
	struct net_address local, peer; /* a port of 0 is none */
	struct in6_addr bound_ip;	/* `local` may have been narrowed since */
	struct port *port;
	struct list binding;
	struct inbox inbox;
	bool starved; /* the last try to receive found nothing */
};

static inline bool is_internet(const struct socket *socket)
{
	return socket->domain == AF_INET || socket->domain == AF_INET6;
}

static inline struct inet *inet_of(struct socket *socket)
{
	return OWNER_OF(socket, struct inet, socket);
}

/* A program that asks again and again, and never sleeps, is the network's only chance. */
static inline void inet_note_starving(struct inet *inet)
{
	if (inet->starved)
		network_poll();
	inet->starved = true;
}

/* addresses.c */

bool ip_is_any(const struct in6_addr *ip);
bool ip_is_loopback(const struct in6_addr *ip);
/* Whether it is the cell's, loopback included. */
bool ip_is_own(const struct in6_addr *ip);
bool ip_is_broadcast(const struct in6_addr *ip);
bool ip_is_multicast(const struct in6_addr *ip);
long inet_read_address(const struct inet *inet, const struct address *given,
		       struct net_address *address);
void inet_write_address(const struct inet *inet, const struct net_address *address,
			struct address *to);
/* Reads a destination, and finds the address from which it is reached. */
long inet_route(const struct inet *inet, const struct address *given, struct net_address *to,
		struct in6_addr *source);

/* ports.c */

void *inet_create(const struct socket_family *family, size_t size, const struct socket *model);
/* The calling thread goes with it. */
void inet_move(struct inet *inet, struct core *core);
long inet_bind(struct inet *inet, const struct address *given);
/* To a free port of this core, unless it is bound. */
long inet_bind_anywhere(struct inet *inet);
void inet_unbind(struct inet *inet);
bool inet_conflicts(const struct inet *inet, const struct port *port);
/* A port of this core from which no connection leads to `peer`, or 0. */
uint16_t port_towards(const struct net_address *peer);
struct port *port_find(int protocol, uint16_t number);
/* The socket that takes what comes from there to there, or NULL. */
struct inet *port_choose(const struct port *port, const struct in6_addr *to,
			 const struct net_address *from);

/* stream.c and datagram.c */

extern const struct socket_family stream_family, datagram_family;
struct socket *stream_create(const struct socket *model);
struct socket *datagram_create(const struct socket *model);
/* TCP_ESTABLISHED and the like. */
int stream_tcp_state(struct socket *socket);

#endif
