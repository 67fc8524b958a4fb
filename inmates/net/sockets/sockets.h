/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the back end on Linux's sockets share. */
#ifndef NET_SOCKETS_H
#define NET_SOCKETS_H

#include <sys/socket.h>

#include "../loop/backend.h"

/* A socket in the epoll set. It starts a block from malloc(). */
struct endpoint {
	int fd;		 /* negative once closed */
	uint32_t events; /* what epoll watches for */
	void (*ready)(struct endpoint *endpoint, uint32_t events);
	struct endpoint *next_closed;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* Gives a zeroed block of @size that starts with an endpoint. Owns @fd, which may be -1. */
void *endpoint_create(size_t size, int fd, uint32_t events,
		      void (*ready)(struct endpoint *endpoint, uint32_t events));
void endpoint_watch(struct endpoint *endpoint, uint32_t events);
/* Frees the block once the round is over, since this batch of events may still name it. */
void endpoint_close(struct endpoint *endpoint);

/* Gives a bound socket and its family, or -1 with errno. */
int socket_bind(const struct net_address *local, int type, int *family);
int socket_family(const struct net_address *address);
socklen_t socket_address_from(union socket_address *to, const struct net_address *from, int family);
void socket_address_to(const union socket_address *from, struct net_address *to);

static inline void socket_set(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof(value));
}

#define RECEIVE_BUFFER_SIZE 65536

struct socket_buffer {
	struct net_buffer public;
	unsigned int holds;
	struct socket_buffer **home; /* where the next read looks for it; NULL once held */
	union socket_address sender;
	socklen_t sender_size;
	uint8_t bytes[RECEIVE_BUFFER_SIZE];
};

/* The buffer at @home, which is made anew if a program took it away. NULL without memory. */
struct socket_buffer *socket_buffer_at(struct socket_buffer **home);
/* Once its handler has returned. */
void socket_buffer_done(struct socket_buffer *buffer);

void tcp_set_limit(unsigned int connections);
bool tcp_has_news(void);
void tcp_tell_news(void);
void tcp_flush(void);

#endif
