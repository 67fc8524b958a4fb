// SPDX-License-Identifier: BSD-2-Clause
/*
 * TCP on Linux's sockets. What a round sends on a connection gathers in an output buffer and leaves
 * in one system call. A connection has that buffer only while it holds bytes.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "sockets.h"

#define OUTPUT_SIZE  (80 * 1024)
#define ACCEPT_BATCH 64

struct output {
	struct output *next_spare;
	size_t length;
	uint8_t bytes[OUTPUT_SIZE];
};

struct net_listener {
	struct endpoint endpoint;
	const struct net_tcp_handlers *handlers;
	void *context;
};

struct connection {
	struct endpoint endpoint;
	struct net_connection public;
	const struct net_tcp_handlers *handlers; /* NULL once the program has closed it */
	struct net_address peer;
	struct output *output;
	struct link unflushed, news;
	int error;
	bool connecting, paused, finished, wants_room, shutting_down;
};

static struct link unflushed = EMPTY_LIST(unflushed);
/* Connections with a failed() or writable() due that no event will bring. */
static struct link news = EMPTY_LIST(news);
static struct output *spare_outputs;
static struct socket_buffer *input;
static unsigned int connections_left;
/* Given up for a moment when there are no descriptors left, to turn a client away. */
static int spare_fd = -1;

static struct connection *connection_of(const struct net_connection *public_connection)
{
	return container_of(public_connection, struct connection, public);
}

void tcp_set_limit(unsigned int connections)
{
	connections_left = connections;
	spare_fd = fcntl(net_epoll, F_DUPFD_CLOEXEC, 0);
}

static void watch(struct connection *connection)
{
	bool reading = connection->handlers && !connection->paused && !connection->finished;
	bool writing = connection->connecting ||
		       (connection->output && link_alone(&connection->unflushed));

	endpoint_watch(&connection->endpoint, (reading ? EPOLLIN : 0) | (writing ? EPOLLOUT : 0));
}

static void drop_output(struct connection *connection)
{
	if (!connection->output)
		return;
	connection->output->next_spare = spare_outputs;
	spare_outputs = connection->output;
	connection->output = NULL;
}

static void destroy(struct connection *connection)
{
	if (connection->endpoint.fd < 0)
		return;
	connection->handlers = NULL;
	drop_output(connection);
	link_remove(&connection->unflushed);
	link_remove(&connection->news);
	endpoint_close(&connection->endpoint);
	connections_left++;
}

static void fail(struct connection *connection, int error)
{
	if (connection->handlers)
		connection->handlers->failed(&connection->public, error);
	destroy(connection);
}

static void write_output(struct connection *connection)
{
	struct output *output = connection->output;
	ssize_t sent = send(connection->endpoint.fd, output->bytes, output->length, MSG_NOSIGNAL);

	if (sent < 0 && errno == EAGAIN)
		return;
	if (sent < 0) {
		connection->error = errno;
		sent = output->length;
	}
	output->length -= sent;
	if (output->length)
		memmove(output->bytes, output->bytes + sent, output->length);
	else
		drop_output(connection);
}

static void flush(struct connection *connection)
{
	if (connection->output)
		write_output(connection);
	if (!connection->output && !connection->handlers) {
		destroy(connection);
		return;
	}
	if (!connection->output && connection->shutting_down)
		shutdown(connection->endpoint.fd, SHUT_WR);
	if (connection->error || (connection->wants_room && !connection->output))
		link_append(&news, &connection->news);
	watch(connection);
}

void tcp_flush(void)
{
	for (struct link *link; (link = link_pop(&unflushed));)
		flush(container_of(link, struct connection, unflushed));
}

bool tcp_has_news(void)
{
	return !link_alone(&news);
}

void tcp_tell_news(void)
{
	for (struct link *link; (link = link_pop(&news));) {
		struct connection *connection = container_of(link, struct connection, news);

		connection->wants_room = false;
		if (connection->error)
			fail(connection, connection->error);
		else if (connection->handlers && connection->handlers->writable)
			connection->handlers->writable(&connection->public);
	}
}

static void read_input(struct connection *connection)
{
	struct socket_buffer *buffer = socket_buffer_at(&input);
	ssize_t length = -1;

	if (buffer)
		length = recv(connection->endpoint.fd, buffer->bytes, sizeof(buffer->bytes), 0);
	if (length > 0) {
		buffer->public.length = length;
		connection->handlers->received(&connection->public, &buffer->public);
		socket_buffer_done(buffer);
	} else if (!length) {
		connection->finished = true;
		watch(connection);
		connection->handlers->finished(&connection->public);
	} else if (errno != EAGAIN) {
		fail(connection, errno);
	}
}

static int pending_error(int fd)
{
	int error = 0;
	socklen_t size = sizeof(error);

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error ?: ECONNRESET;
}

static void connection_ready(struct endpoint *endpoint, uint32_t events)
{
	struct connection *connection = container_of(endpoint, struct connection, endpoint);

	if (events & EPOLLERR) {
		fail(connection, pending_error(endpoint->fd));
	} else if (connection->connecting) {
		connection->connecting = false;
		watch(connection);
		connection->handlers->opened(&connection->public);
	} else {
		if (events & EPOLLOUT)
			link_append(&unflushed, &connection->unflushed);
		if (events & endpoint->events & EPOLLIN)
			read_input(connection);
	}
}

static struct connection *create(int fd, const struct net_tcp_handlers *handlers, void *context)
{
	struct connection *connection =
		endpoint_create(sizeof(*connection), fd, EPOLLIN, connection_ready);

	if (!connection)
		return NULL;
	socket_set(fd, IPPROTO_TCP, TCP_NODELAY, true);
	connection->public.context = context;
	connection->handlers = handlers;
	link_init(&connection->unflushed);
	link_init(&connection->news);
	connections_left--;
	return connection;
}

static void reset_on_close(int fd)
{
	const struct linger at_once = { .l_onoff = true };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

static void turn_away(int fd)
{
	reset_on_close(fd);
	close(fd);
}

static bool accept_one(struct net_listener *listener)
{
	union socket_address peer = {};
	socklen_t size = sizeof(peer);
	int fd = accept4(listener->endpoint.fd, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct connection *connection;

	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		close(spare_fd);
		turn_away(accept(listener->endpoint.fd, NULL, NULL));
		spare_fd = fcntl(net_epoll, F_DUPFD_CLOEXEC, 0);
	}
	if (fd < 0)
		return false;
	if (!connections_left) {
		turn_away(fd);
		return true;
	}
	connection = create(fd, listener->handlers, listener->context);
	if (!connection)
		return false;
	socket_address_to(&peer, &connection->peer);
	connection->handlers->opened(&connection->public);
	return true;
}

static void listener_ready(struct endpoint *endpoint, UNUSED uint32_t events)
{
	for (int i = 0; i < ACCEPT_BATCH && endpoint->fd >= 0; i++)
		if (!accept_one(container_of(endpoint, struct net_listener, endpoint)))
			break;
}

struct net_listener *net_listen(const struct net_address *local,
				const struct net_tcp_handlers *handlers, void *context)
{
	int family;
	int fd = socket_bind(local, SOCK_STREAM, &family);
	struct net_listener *listener;

	if (fd >= 0 && listen(fd, SOMAXCONN)) {
		close(fd);
		return NULL;
	}
	listener = endpoint_create(sizeof(*listener), fd, EPOLLIN, listener_ready);
	if (!listener)
		return NULL;
	listener->handlers = handlers;
	listener->context = context;
	return listener;
}

void net_listener_close(struct net_listener *listener)
{
	endpoint_close(&listener->endpoint);
}

struct net_connection *net_connect(const struct net_address *peer,
				   const struct net_tcp_handlers *handlers, void *context)
{
	int family = socket_family(peer);
	union socket_address address;
	struct connection *connection;

	if (!connections_left)
		return null_with_errno(EMFILE);
	connection = create(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), handlers,
			    context);
	if (!connection)
		return NULL;
	if (connect(connection->endpoint.fd, &address.any,
		    socket_address_from(&address, peer, family)) &&
	    errno != EINPROGRESS) {
		destroy(connection);
		return NULL;
	}
	connection->peer = *peer;
	connection->connecting = true;
	watch(connection);
	return &connection->public;
}

void net_peer(const struct net_connection *connection, struct net_address *peer)
{
	*peer = connection_of(connection)->peer;
}

/* Returns how much fits in the output buffer, which exists if that is any. */
static size_t room(struct connection *connection)
{
	struct output *output = connection->output;

	if (connection->connecting || connection->shutting_down || connection->error ||
	    !connection->handlers)
		return 0;
	link_append(&unflushed, &connection->unflushed);
	if (!output) {
		output = spare_outputs ?: malloc(sizeof(*output));
		if (!output)
			return 0;
		if (spare_outputs)
			spare_outputs = output->next_spare;
		output->length = 0;
		connection->output = output;
	}
	return sizeof(output->bytes) - output->length;
}

void *net_reserve(struct net_connection *public_connection, size_t length)
{
	struct connection *connection = connection_of(public_connection);

	if (room(connection) >= MAX(length, 1))
		return connection->output->bytes + connection->output->length;
	connection->wants_room = true;
	return NULL;
}

void net_commit(struct net_connection *connection, size_t length)
{
	connection_of(connection)->output->length += length;
}

size_t net_send(struct net_connection *public_connection, const void *data, size_t length)
{
	struct connection *connection = connection_of(public_connection);
	size_t taken = room(connection);

	if (taken < length)
		connection->wants_room = true;
	else
		taken = length;
	if (taken) {
		memcpy(connection->output->bytes + connection->output->length, data, taken);
		net_commit(public_connection, taken);
	}
	return taken;
}

void net_pause(struct net_connection *connection)
{
	connection_of(connection)->paused = true;
	watch(connection_of(connection));
}

void net_resume(struct net_connection *connection)
{
	connection_of(connection)->paused = false;
	watch(connection_of(connection));
}

void net_shutdown(struct net_connection *connection)
{
	connection_of(connection)->shutting_down = true;
	if (connection_of(connection)->handlers)
		link_append(&unflushed, &connection_of(connection)->unflushed);
}

void net_close(struct net_connection *public_connection)
{
	struct connection *connection = connection_of(public_connection);

	if (!connection->output) {
		destroy(connection);
		return;
	}
	socket_set(connection->endpoint.fd, IPPROTO_TCP, TCP_USER_TIMEOUT, LINGER_MS);
	connection->handlers = NULL;
	link_append(&unflushed, &connection->unflushed);
	watch(connection);
}

void net_abort(struct net_connection *connection)
{
	reset_on_close(connection_of(connection)->endpoint.fd);
	destroy(connection_of(connection));
}
