/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The native network interface: an event loop, TCP and UDP. Two libraries implement it: one drives
 * a NIC through DPDK, and one uses Linux's sockets.
 *
 * A program has one instance, which belongs to the thread that called net_open(); nothing is
 * locked. Each round of the loop delivers a batch of packets, runs the timers that are due and the
 * pollers, and then sends all that was queued. Handlers are called by the loop alone, never from
 * inside another function of this file, and may call any of them but net_run() and net_step().
 *
 * A function that returns int gives 0 or a negative errno; one that returns a pointer gives NULL
 * and sets errno.
 */
#ifndef CLOISTER_NET_H
#define CLOISTER_NET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The instance */

#define NET_DEFAULT_CONNECTIONS 10240
#define NET_DEFAULT_SPIN_US	200

/* Zero means the default. The device and its addresses come from the environment. */
struct net_options {
	unsigned int max_connections; /* one more is reset */
	unsigned int spin_us;	      /* how long the loop polls in vain before it sleeps */
	bool never_sleep;
};

/* @options may be NULL. On failure it has printed one sentence with the cause to stderr. */
int net_open(const struct net_options *options);
/* Runs the loop until net_stop(), which a signal handler may call too. */
void net_run(void);
void net_stop(void);
/* One round that never sleeps, for a program with its own loop. Returns whether it found work. */
bool net_step(void);
/* Monotonic microseconds at the start of this round; costs one load. */
uint64_t net_now_us(void);

/* The program's own work in the loop */

enum net_activity {
	NET_IDLE,    /* nothing to do until the next packet, timer or doorbell */
	NET_BUSY,    /* did work */
	NET_WAITING, /* did none, but awaits something that rings no doorbell: do not sleep */
};

#define NET_NO_DOORBELL (-1)

/* Polled once a round, after the packets and before the sending: the place for group commit. */
struct net_poller {
	enum net_activity (*poll)(struct net_poller *poller);
	/* A file descriptor that ends a sleep by being readable, or NET_NO_DOORBELL. */
	int doorbell;
	/* Optional. Before a sleep: arms the doorbell, and returns false if work came meanwhile. */
	bool (*arm)(struct net_poller *poller);
	/* Optional. After each arm(), slept or not: drains and masks the doorbell. */
	void (*disarm)(struct net_poller *poller);
	struct net_poller *next; /* private */
};

int net_poller_add(struct net_poller *poller);

/* Fires once. Starting one is linear in the number that run, so keep them few. */
struct net_timer {
	void (*expired)(struct net_timer *timer);
	uint64_t due_us; /* private, like the next; both start as zero */
	struct net_timer *next;
};

/* Starts @timer, or starts it anew. */
void net_timer_start(struct net_timer *timer, uint64_t delay_us);
void net_timer_stop(struct net_timer *timer);

/* Addresses */

/* IPv4 addresses are IPv4-mapped (RFC 4291, 2.5.5.2). All zeroes is any address of either kind. */
struct net_address {
	struct in6_addr ip;
	uint16_t port; /* in host order */
};

static inline bool net_is_ipv4(const struct net_address *address)
{
	return IN6_IS_ADDR_V4MAPPED(&address->ip);
}

/* In network order, like the argument of the next. */
static inline in_addr_t net_ipv4(const struct net_address *address)
{
	return address->ip.s6_addr32[3];
}

static inline struct in6_addr net_ipv4_mapped(in_addr_t ipv4)
{
	struct in6_addr ip = IN6ADDR_ANY_INIT;

	ip.s6_addr16[5] = UINT16_MAX;
	ip.s6_addr32[3] = ipv4;
	return ip;
}

#define NET_ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* Takes "10.0.2.2", "10.0.2.2:80", "fec0::2" or "[fec0::2]:80". With no port, keeps the port. */
int net_address_parse(struct net_address *address, const char *text);
char *net_address_format(const struct net_address *address, char text[NET_ADDRESS_TEXT_SIZE]);

/* Buffers */

/* Bytes where the device put them, or will take them from. */
struct net_buffer {
	uint8_t *data;
	size_t length;
};

/*
 * A handler's buffer lasts until the handler returns. net_buffer_hold() keeps it and its bytes
 * until net_buffer_release(). It refuses when buffers run short: copy the bytes then.
 */
bool net_buffer_hold(struct net_buffer *buffer);
void net_buffer_release(struct net_buffer *buffer);

/* TCP */

struct net_listener;

/* The start of a larger, private structure. */
struct net_connection {
	void *context; /* the program's */
};

struct net_tcp_handlers {
	/* A connection was accepted or made. @context is as given to net_listen() or net_connect().
	 */
	void (*opened)(struct net_connection *connection);
	/* The next bytes of the stream, never none. They are not offered again. */
	void (*received)(struct net_connection *connection, struct net_buffer *buffer);
	/* Optional. There is room again, after net_send() or net_reserve() found too little. */
	void (*writable)(struct net_connection *connection);
	/* The peer has sent its last byte. Sending still works, until net_close(). */
	void (*finished)(struct net_connection *connection);
	/* Reset, refused or timed out, with a positive errno. The connection is gone on return. */
	void (*failed)(struct net_connection *connection, int error);
};

struct net_listener *net_listen(const struct net_address *local,
				const struct net_tcp_handlers *handlers, void *context);
void net_listener_close(struct net_listener *listener);
/* Ends in opened() or failed(). Nothing can be sent before that. */
struct net_connection *net_connect(const struct net_address *peer,
				   const struct net_tcp_handlers *handlers, void *context);
void net_peer(const struct net_connection *connection, struct net_address *peer);

/*
 * Copies bytes into the packets that leave at the end of the round, and returns how many it took.
 * If that is not all, writable() follows. There is no Nagle delay.
 */
size_t net_send(struct net_connection *connection, const void *data, size_t length);

#define NET_RESERVE_MAX 512

/*
 * Sending without a copy: returns room for @length bytes, at most NET_RESERVE_MAX, inside the
 * outgoing packet, or NULL, and then writable() follows. Fill it and, before any other call, say
 * with net_commit() how much was used, which may be none.
 */
void *net_reserve(struct net_connection *connection, size_t length);
void net_commit(struct net_connection *connection, size_t length);

/* Back-pressure: no received() or finished() until net_resume(), and the peer's window closes. */
void net_pause(struct net_connection *connection);
void net_resume(struct net_connection *connection);

/* Sends what is queued and then the end of the stream. Receiving goes on. */
void net_shutdown(struct net_connection *connection);
/* After either of these no handler is called. net_close() still delivers what is queued. */
void net_close(struct net_connection *connection);
void net_abort(struct net_connection *connection);

/* UDP */

struct net_udp;

typedef void net_udp_handler(struct net_udp *udp, struct net_buffer *datagram,
			     const struct net_address *sender, void *context);

struct net_udp *net_udp_open(const struct net_address *local, net_udp_handler *received,
			     void *context);
void net_udp_close(struct net_udp *udp);
/* Copies and sends. -EAGAIN: no room now; -EMSGSIZE; -ENETUNREACH. */
int net_udp_send(struct net_udp *udp, const struct net_address *to, const void *data,
		 size_t length);
/*
 * Last thing in the handler: sends its @datagram back in the same memory. The bytes may have been
 * changed and the length lowered.
 */
int net_udp_reply(struct net_udp *udp, struct net_buffer *datagram);

#endif
