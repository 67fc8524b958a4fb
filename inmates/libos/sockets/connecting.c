// SPDX-License-Identifier: BSD-2-Clause
/* How TCP connections begin: connect(), listen() and accept(). */
#include "sockets/stream.h"
#include "threads/cores.h"

#define MAX_BACKLOG 4096 /* as Linux's net.core.somaxconn */

#define HANDLERS_WITH(opened)                                                            \
	{                                                                                \
		opened, stream_received, stream_writable, stream_finished, stream_failed \
	}

static void open_stream(struct stream *stream)
{
	stream->state = STREAM_OPEN;
	stream->has_room = true;
	socket_notify(socket_of(stream), WRITABLE);
}

/* Listening */

static struct stream *listener_for(const struct port *port, const struct net_address *local,
				   const struct net_address *peer)
{
	struct inet *inet = port ? port_choose(port, &local->ip, peer) : NULL;

	return inet ? stream_of(&inet->socket) : NULL;
}

/* Gives the listener's end of a new connection, or NULL. */
static struct stream *add_to_backlog(const struct port *port, const struct net_address *local,
				     const struct net_address *peer)
{
	struct stream *listener = listener_for(port, local, peer), *stream;
	struct socket *socket = listener ? stream_create(socket_of(listener)) : NULL;

	if (!socket)
		return NULL;
	stream = stream_of(socket);
	stream->inet.local = *local;
	stream->inet.peer = *peer;
	open_stream(stream);
	list_add_before(&listener->backlog, &stream->backlog_link);
	listener->backlog_count++;
	socket_notify(socket_of(listener), READABLE);
	return stream;
}

static enum admission admits(const struct net_address *local, const struct net_address *peer,
			     void *port)
{
	const struct stream *listener = listener_for(port, local, peer);

	if (ip_is_own(&peer->ip)) /* forged, and programs trust such peers */
		return ADMIT_LATER;
	if (!listener)
		return REFUSE;
	return listener->backlog_count > listener->backlog_limit ? ADMIT_LATER : ADMIT;
}

static void accepted(struct net_connection *connection)
{
	struct net_address local, peer;
	struct stream *stream;

	net_local(connection, &local);
	net_peer(connection, &peer);
	stream = add_to_backlog(connection->context, &local, &peer);
	connection->context = stream;
	if (stream)
		stream->connection = connection;
	else
		net_abort(connection);
}

static long open_port(struct inet *inet)
{
	static const struct net_tcp_handlers handlers = HANDLERS_WITH(accepted);
	struct port *port = inet->port;

	if (port->listener || ip_is_loopback(&inet->bound_ip) || !network_enter())
		return 0;
	port->listener = net_listen(&(struct net_address){ .port = port->number }, &handlers, port);
	if (!port->listener)
		return -errno;
	net_listener_guard(port->listener, admits);
	return 0;
}

long stream_listen(struct socket *socket, int backlog)
{
	struct stream *stream = stream_of(socket);
	long result = stream->state == STREAM_FRESH ? inet_bind_anywhere(&stream->inet) : -EINVAL;

	if (!result && inet_conflicts(&stream->inet, stream->inet.port))
		result = -EADDRINUSE;
	result = result ?: open_port(&stream->inet);
	if (result)
		return result;
	socket->listening = true;
	stream->backlog_limit = MIN((unsigned int)backlog, MAX_BACKLOG);
	return 0;
}

static struct stream *take_from_backlog(struct stream *listener)
{
	struct stream *stream = OWNER_OF(listener->backlog.next, struct stream, backlog_link);

	list_remove(&stream->backlog_link);
	listener->backlog_count--;
	return stream;
}

long stream_accept(struct socket *socket, struct socket **accepted_socket, struct address *peer)
{
	struct stream *listener = stream_of(socket), *stream;

	if (!socket->listening)
		return -EINVAL;
	if (!listener->backlog_count)
		inet_note_starving(&listener->inet);
	if (!listener->backlog_count)
		return -EAGAIN;
	listener->inet.starved = false;
	stream = take_from_backlog(listener);
	inet_write_address(&stream->inet, &stream->inet.peer, peer);
	*accepted_socket = socket_of(stream);
	return 0;
}

static void close_port_if_unused(struct port *port)
{
	for_each_item(inet, &port->sockets, struct inet, binding)
		if (inet->socket.listening)
			return;
	if (port->listener)
		net_listener_close(port->listener);
	port->listener = NULL;
}

void stream_stop_listening(struct stream *listener)
{
	socket_of(listener)->listening = false;
	close_port_if_unused(listener->inet.port);
	while (listener->backlog_count) {
		struct socket *socket = socket_of(take_from_backlog(listener));

		socket->options.linger = (struct linger){ .l_onoff = true }; /* for a reset */
		file_release(&socket->file);
	}
	network_flush();
	socket_notify(socket_of(listener), POLLHUP);
}

/* Connecting */

/* The backlog has no limit for these: the program's own descriptors are one. */
static long connect_within(struct stream *stream)
{
	struct inet *inet = &stream->inet;
	struct core *core = port_core(inet->peer.port);
	long result;

	if (core != this_core)
		inet_unbind(inet);
	inet_move(inet, core);
	result = inet->local.port ? 0 : inet_bind_anywhere(inet);
	if (result)
		return -EADDRNOTAVAIL;
	stream->partner =
		add_to_backlog(port_find(IPPROTO_TCP, inet->peer.port), &inet->peer, &inet->local);
	if (stream->partner) {
		stream->partner->partner = stream;
		open_stream(stream);
	} else {
		stream_break(stream, ECONNREFUSED);
	}
	return 0;
}

static void connected(struct net_connection *connection)
{
	open_stream(connection->context);
}

static long connect_out(struct stream *stream)
{
	static const struct net_tcp_handlers handlers = HANDLERS_WITH(connected);
	struct inet *inet = &stream->inet;
	uint16_t port;

	if (ip_is_broadcast(&inet->peer.ip) || ip_is_multicast(&inet->peer.ip) || !network_enter())
		return -ENETUNREACH;
	if (!inet->peer.port)
		return -ECONNREFUSED;
	port = inet->port ? inet->local.port : port_towards(&inet->peer);
	if (!port || connection_exists(port, &inet->peer))
		return -EADDRNOTAVAIL;
	stream->connection = net_connect_from(port, &inet->peer, &handlers, stream);
	if (!stream->connection)
		return -errno;
	stream->state = STREAM_CONNECTING;
	net_local(stream->connection, &inet->local);
	network_flush();
	return 0;
}

static void start_afresh(struct stream *stream)
{
	struct inet *inet = &stream->inet;

	stream->state = STREAM_FRESH;
	stream->cannot_receive = stream->cannot_send = stream->peer_finished = false;
	stream->has_room = false;
	stream->flow = NULL;
	inet->local = (struct net_address){ inet->bound_ip, inet->port ? inet->local.port : 0 };
	inet->peer.port = 0;
}

static long tell_result(struct stream *stream)
{
	if (stream->state == STREAM_CONNECTING)
		return -EALREADY;
	stream->owes_result = false;
	if (stream->state == STREAM_OPEN)
		return 0;
	start_afresh(stream);
	return socket_take_error(socket_of(stream)) ?: -ECONNABORTED;
}

long stream_connect(struct socket *socket, const struct address *address)
{
	struct stream *stream = stream_of(socket);
	struct net_address peer;
	struct in6_addr source;
	long result;

	if (stream->owes_result)
		return tell_result(stream);
	if (stream->state != STREAM_FRESH || socket->listening)
		return -EISCONN;
	result = inet_route(&stream->inet, address, &peer, &source);
	if (result)
		return result;
	stream->inet.peer = peer;
	stream->inet.local.ip = source;
	result = ip_is_own(&peer.ip) ? connect_within(stream) : connect_out(stream);
	if (result)
		start_afresh(stream);
	stream->owes_result = !result;
	return result ?: -EINPROGRESS;
}
