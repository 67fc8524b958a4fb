/* SPDX-License-Identifier: BSD-2-Clause */
/* What BSD sockets need of the stack beyond cloister/net.h, whose rules hold here too. */
#ifndef NET_EXTRAS_H
#define NET_EXTRAS_H

#include "addressing.h"

void addresses_set(const struct addressing *wanted);
/* Then also takes those that the network offers. */
void addresses_seek(bool dhcp);
/* Since the last time that this was asked. */
bool addresses_changed(void);
void addresses_get(struct addressing *present);

enum admission {
	ADMIT,
	ADMIT_LATER, /* the peer hears nothing, and tries again */
	REFUSE
};

/* Is asked about each SYN, and may call nothing of the stack. */
typedef enum admission net_gate(const struct net_address *local, const struct net_address *peer,
				void *context);
void net_listener_guard(struct net_listener *listener, net_gate *gate);

/* As net_connect(), from a port of the caller's choice. */
struct net_connection *net_connect_from(uint16_t port, const struct net_address *peer,
					const struct net_tcp_handlers *handlers, void *context);
bool net_connection_exists(uint16_t port, const struct net_address *peer);
/* Forgets the connection if it has been in TIME_WAIT for a second, and returns whether it did. */
bool net_recycle(uint16_t port, const struct net_address *peer);
void net_local(const struct net_connection *connection, struct net_address *local);
/* How many bytes may still come after net_pause(), and be kept. */
#define NET_WINDOW (128 * 1024)
/* In received(): makes that a few segments instead, or all of it again. */
void net_narrow_window(struct net_connection *connection, bool narrow);
/* Whether net_send() would take anything. If not, writable() follows. */
bool net_has_room(struct net_connection *connection);
/*
 * A short way for one segment on a connection that has nothing else to send. The first gives the
 * place for its bytes, or NULL if that does not apply. After the second there is still room.
 */
void *net_reserve_lone(struct net_connection *connection, size_t length);
void net_commit_lone(struct net_connection *connection, size_t length);
/* Bytes that were sent, and that the peer has yet to acknowledge. */
size_t net_unacknowledged(const struct net_connection *connection);

/*
 * A connection that is at rest can leave this instance of the stack for another, which shares its
 * heap. `*ended` is set when it no longer needs its packets.
 */
bool net_can_leave(const struct net_connection *connection);
void net_leave(struct net_connection *connection, bool *ended);
void net_arrive(struct net_connection *connection);

/* Ends the stream of every connection. */
void net_shutdown_all(void);
bool net_all_delivered(void);

/* In a handler: the address that its datagram was sent to. */
const struct in6_addr *net_udp_destination(void);

#endif
