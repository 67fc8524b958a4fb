// SPDX-License-Identifier: BSD-2-Clause
/* The back end on Linux's sockets: epoll, buffers and addresses. */
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "sockets.h"

#define EVENT_BATCH 256
/* Each pins a whole buffer, however few bytes it has. */
#define MAX_HELD_BUFFERS 1024

static struct epoll_event batch[EVENT_BATCH];
static int batch_size;
static struct endpoint *closed;
static unsigned int held_buffers;

int net_backend_open(struct net_options *options)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	tcp_set_limit(options->max_connections);
	/* Each empty poll would be a system call, and epoll_wait() returns at once for work. */
	options->spin_us = 0;
	return 0;
}

uint64_t net_backend_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * US_PER_S + now.tv_nsec / NS_PER_US;
}

void net_backend_sleep(int timeout_ms)
{
	if (!tcp_has_news() && batch_size <= 0)
		batch_size = epoll_wait(net_epoll, batch, EVENT_BATCH, timeout_ms);
}

bool net_backend_receive(void)
{
	bool found = tcp_has_news();

	if (batch_size <= 0)
		batch_size = epoll_wait(net_epoll, batch, EVENT_BATCH, 0);
	for (int i = 0; i < batch_size; i++) {
		struct endpoint *endpoint = batch[i].data.ptr;

		if (endpoint && endpoint->fd >= 0) {
			endpoint->ready(endpoint, batch[i].events);
			found = true;
		}
	}
	batch_size = 0;
	tcp_tell_news();
	return found;
}

void net_backend_flush(void)
{
	tcp_flush();
	while (closed) {
		struct endpoint *endpoint = closed;

		closed = endpoint->next_closed;
		free(endpoint);
	}
}

void *endpoint_create(size_t size, int fd, uint32_t events,
		      void (*ready)(struct endpoint *endpoint, uint32_t events))
{
	struct epoll_event event = { .events = events };
	struct endpoint *endpoint;

	if (fd < 0)
		return NULL;
	endpoint = calloc(1, size);
	event.data.ptr = endpoint;
	if (!endpoint || epoll_ctl(net_epoll, EPOLL_CTL_ADD, fd, &event)) {
		free(endpoint);
		close(fd);
		return NULL;
	}
	*endpoint = (struct endpoint){ .fd = fd, .events = events, .ready = ready };
	return endpoint;
}

void endpoint_watch(struct endpoint *endpoint, uint32_t events)
{
	/* A hang-up cannot be masked, so one that nobody waits for is reported only once. */
	struct epoll_event event = { .events = events ?: EPOLLET, .data.ptr = endpoint };

	if (events != endpoint->events)
		epoll_ctl(net_epoll, EPOLL_CTL_MOD, endpoint->fd, &event);
	endpoint->events = events;
}

void endpoint_close(struct endpoint *endpoint)
{
	close(endpoint->fd);
	endpoint->fd = -1;
	endpoint->next_closed = closed;
	closed = endpoint;
}

struct socket_buffer *socket_buffer_at(struct socket_buffer **home)
{
	struct socket_buffer *buffer = *home ?: malloc(sizeof(*buffer));

	if (!buffer)
		return NULL;
	buffer->public.data = buffer->bytes;
	buffer->holds = 0;
	buffer->home = home;
	*home = buffer;
	return buffer;
}

bool net_buffer_hold(struct net_buffer *public_buffer)
{
	struct socket_buffer *buffer = container_of(public_buffer, struct socket_buffer, public);

	if (buffer->home) {
		if (held_buffers == MAX_HELD_BUFFERS)
			return false;
		held_buffers++;
		*buffer->home = NULL;
		buffer->home = NULL;
		buffer->holds++; /* the handler's own, which socket_buffer_done() drops */
	}
	buffer->holds++;
	return true;
}

void net_buffer_release(struct net_buffer *public_buffer)
{
	struct socket_buffer *buffer = container_of(public_buffer, struct socket_buffer, public);

	if (--buffer->holds)
		return;
	held_buffers--;
	free(buffer);
}

void socket_buffer_done(struct socket_buffer *buffer)
{
	if (!buffer->home)
		net_buffer_release(&buffer->public);
}

int socket_family(const struct net_address *address)
{
	return net_is_ipv4(address) ? AF_INET : AF_INET6;
}

socklen_t socket_address_from(union socket_address *to, const struct net_address *from, int family)
{
	if (family == AF_INET) {
		to->ipv4 = (struct sockaddr_in){ .sin_family = AF_INET,
						 .sin_port = htons(from->port),
						 .sin_addr.s_addr = net_ipv4(from) };
		return sizeof(to->ipv4);
	}
	to->ipv6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					  .sin6_port = htons(from->port),
					  .sin6_addr = from->ip };
	return sizeof(to->ipv6);
}

void socket_address_to(const union socket_address *from, struct net_address *to)
{
	if (from->any.sa_family == AF_INET)
		*to = (struct net_address){ net_ipv4_mapped(from->ipv4.sin_addr.s_addr),
					    ntohs(from->ipv4.sin_port) };
	else
		*to = (struct net_address){ from->ipv6.sin6_addr, ntohs(from->ipv6.sin6_port) };
}

int socket_bind(const struct net_address *local, int type, int *family)
{
	const int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
	union socket_address address;
	int fd;

	*family = socket_family(local);
	fd = socket(*family, type | flags, 0);
	if (fd < 0 && errno == EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&local->ip)) {
		*family = AF_INET;
		fd = socket(*family, type | flags, 0);
	}
	if (fd < 0)
		return -1;
	if (*family == AF_INET6)
		socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
	if (type == SOCK_STREAM)
		socket_set(fd, SOL_SOCKET, SO_REUSEADDR, true);
	if (bind(fd, &address.any, socket_address_from(&address, local, *family))) {
		close(fd);
		return -1;
	}
	return fd;
}
