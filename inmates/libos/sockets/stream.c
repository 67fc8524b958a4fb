// SPDX-License-Identifier: BSD-2-Clause
/* The bytes of a TCP socket, and the ways in which they end. */
#include <netinet/tcp.h>

#include "sockets/stream.h"

#define EVERYTHING (READABLE | WRITABLE | POLLHUP)

struct socket *stream_create(const struct socket *model)
{
	struct stream *stream = inet_create(&stream_family, sizeof(*stream), model);

	if (!stream)
		return NULL;
	list_init(&stream->backlog);
	return socket_of(stream);
}

static uint32_t receive_limit(const struct stream *stream)
{
	return stream->throttled ? SMALL_INBOX : stream->inet.socket.options.receive_buffer;
}

static bool is_full(const struct stream *stream)
{
	return stream->inet.inbox.count >= receive_limit(stream);
}

static bool is_over(const struct stream *stream)
{
	return stream->state == STREAM_BROKEN || (stream->peer_finished && stream->cannot_send);
}

/* News from the other end */

APART void stream_break(struct stream *stream, int error)
{
	stream->state = STREAM_BROKEN;
	stream->throttled = false;
	stream->connection = NULL;
	stream->partner = NULL;
	stream->cannot_receive = stream->cannot_send = true;
	socket_of(stream)->error = error == ECONNRESET && stream->peer_finished ? EPIPE : error;
	socket_notify(socket_of(stream), EVERYTHING);
}

static void note_finished(struct stream *stream)
{
	stream->peer_finished = stream->cannot_receive = true;
	socket_notify(socket_of(stream), READABLE | POLLRDHUP | (is_over(stream) ? POLLHUP : 0));
}

static void note_room(struct stream *stream)
{
	stream->has_room = true;
	socket_notify(socket_of(stream), WRITABLE);
}

static void set_charged(struct stream *stream, bool charged)
{
	if (charged != stream->charged)
		inboxes_charge(charged ? NET_WINDOW : -NET_WINDOW);
	stream->charged = charged;
}

static APART void hold_back(struct stream *stream)
{
	stream->throttled = inboxes_are_over_budget();
	stream->paused = is_full(stream);
	set_charged(stream, stream->paused && !stream->throttled);
	net_narrow_window(stream->connection, stream->throttled);
	if (stream->paused)
		net_pause(stream->connection);
}

HOT void stream_received(struct net_connection *connection, struct net_buffer *buffer)
{
	struct stream *stream = connection->context;
	uint8_t *place = inbox_back(&stream->inet.inbox, buffer->length);

	if (!place) {
		net_abort(connection);
		stream_break(stream, ENOMEM);
		return;
	}
	memcpy(place, buffer->data, buffer->length);
	stream->inet.inbox.count += buffer->length;
	if (stream->inet.inbox.count > SMALL_INBOX || stream->throttled)
		hold_back(stream);
	socket_notify(socket_of(stream), READABLE);
}

void stream_writable(struct net_connection *connection)
{
	note_room(connection->context);
}

void stream_finished(struct net_connection *connection)
{
	note_finished(connection->context);
}

void stream_failed(struct net_connection *connection, int error)
{
	stream_break(connection->context, error);
}

/* The calls */

static APART long send_to_partner(struct stream *stream, struct buffers *buffers)
{
	struct stream *partner = stream->partner;
	size_t size = MIN(buffers->left, (size_t)partner->inet.socket.options.receive_buffer);
	uint8_t *place = is_full(partner) ? NULL : inbox_back(&partner->inet.inbox, size);

	if (place) {
		partner->inet.inbox.count += buffers_get(buffers, place, size);
		socket_notify(socket_of(partner), READABLE);
	}
	partner->paused = is_full(partner);
	stream->has_room = !partner->paused;
	if (!place)
		return partner->paused ? -EAGAIN : -ENOMEM;
	return size;
}

static APART long queue_on_connection(struct stream *stream, struct buffers *buffers, bool later)
{
	struct iovec piece;
	size_t done = 0, taken;

	do {
		piece = buffers_next(buffers, buffers->left);
		taken = net_send(stream->connection, piece.iov_base, piece.iov_len);
		done += taken;
	} while (taken == piece.iov_len && buffers->left);
	buffers->used -= piece.iov_len - taken;
	buffers->left += piece.iov_len - taken;
	stream->has_room = !buffers->left && net_has_room(stream->connection);
	if (stream->has_room && later)
		network_flush_soon();
	else
		network_flush();
	return done ? (long)done : -EAGAIN;
}

static long send_to_connection(struct stream *stream, struct buffers *buffers, int flags)
{
	bool later = flags & (MSG_MORE | SEND_LATER) || socket_of(stream)->options.cork;
	size_t size = buffers->left;
	void *place = later ? NULL : net_reserve_lone(stream->connection, size);

	if (!place)
		return queue_on_connection(stream, buffers, later);
	buffers_get(buffers, place, size);
	network_enter();
	net_commit_lone(stream->connection, size);
	stream->has_room = true;
	network_flush_reply();
	return size;
}

static HOT long send_stream(struct socket *socket, struct buffers *buffers,
			    struct envelope *envelope)
{
	struct stream *stream = stream_of(socket);
	long size = buffers->left;

	if (socket->error)
		return socket_take_error(socket);
	if (stream->state == STREAM_CONNECTING)
		return -EAGAIN;
	if (stream->state != STREAM_OPEN || stream->cannot_send)
		return -EPIPE;
	if (!size)
		return 0;
	if (stream->connection)
		return send_to_connection(stream, buffers, envelope->flags);
	if (stream->partner)
		return send_to_partner(stream, buffers);
	/* The partner has been closed, and would answer with a reset. */
	buffers->left = 0;
	stream_break(stream, ECONNRESET);
	return size;
}

static APART void resume(struct stream *stream)
{
	stream->paused = false;
	set_charged(stream, false);
	if (stream->partner)
		note_room(stream->partner);
	if (stream->connection) {
		net_resume(stream->connection);
		network_flush_soon();
	}
}

static long explain_emptiness(struct stream *stream)
{
	if (stream->peer_finished)
		return 0;
	if (socket_of(stream)->error)
		return socket_take_error(socket_of(stream));
	if (stream->cannot_receive)
		return 0;
	return stream->state == STREAM_FRESH ? -ENOTCONN : -EAGAIN;
}

static HOT long receive_stream(struct socket *socket, struct buffers *buffers,
			       struct envelope *envelope)
{
	struct stream *stream = stream_of(socket);
	struct inbox *inbox = &stream->inet.inbox;
	size_t size;

	if (!inbox->count)
		inet_note_starving(&stream->inet);
	if (!inbox->count)
		return explain_emptiness(stream);
	stream->inet.starved = false;
	size = MIN(inbox->count, buffers->left);
	if (envelope->flags & MSG_TRUNC)
		buffers->left -= size;
	else
		buffers_put(buffers, inbox_front(inbox), size);
	if (!(envelope->flags & MSG_PEEK))
		inbox_drop(inbox, size);
	if (stream->paused && inbox->count <= receive_limit(stream) / 2)
		resume(stream);
	return size;
}

static void finish_sending(struct stream *stream)
{
	stream->cannot_send = true;
	if (stream->partner)
		note_finished(stream->partner);
	if (stream->connection) {
		net_shutdown(stream->connection);
		network_flush();
	}
}

static void reset(struct stream *stream)
{
	if (stream->partner)
		stream_break(stream->partner, ECONNRESET);
	if (stream->connection) {
		net_abort(stream->connection);
		network_flush();
	}
	stream_break(stream, ECONNRESET);
}

static long shut_down_stream(struct socket *socket, int how)
{
	struct stream *stream = stream_of(socket);

	if (socket->listening) {
		if (how != SHUT_WR)
			stream_stop_listening(stream);
		return 0;
	}
	if (stream->state == STREAM_FRESH || is_over(stream))
		return -ENOTCONN;
	if (stream->state == STREAM_CONNECTING)
		reset(stream);
	stream->cannot_receive |= how != SHUT_WR;
	if (how != SHUT_RD && !stream->cannot_send)
		finish_sending(stream);
	socket_notify(socket, EVERYTHING);
	return 0;
}

static unsigned int stream_events(struct socket *socket)
{
	const struct stream *stream = stream_of(socket);
	unsigned int events = stream->inet.inbox.count ? READABLE : 0;

	if (stream->state == STREAM_FRESH) {
		if (!socket->listening)
			return WRITABLE | POLLHUP;
		return stream->backlog_count ? READABLE : 0;
	}
	if (stream->has_room || stream->cannot_send)
		events |= WRITABLE;
	if (stream->cannot_receive)
		events |= READABLE | POLLRDHUP | (stream->cannot_send ? POLLHUP : 0);
	return events;
}

static long queued_stream(struct socket *socket, bool incoming)
{
	const struct stream *stream = stream_of(socket);

	if (incoming)
		return stream->inet.inbox.count;
	return stream->connection ? net_unacknowledged(stream->connection) : 0;
}

static long bind_stream(struct socket *socket, const struct address *address)
{
	return inet_bind(inet_of(socket), address);
}

static long name_stream(struct socket *socket, bool of_peer, struct address *address)
{
	const struct stream *stream = stream_of(socket);

	inet_write_address(&stream->inet, of_peer ? &stream->inet.peer : &stream->inet.local,
			   address);
	return of_peer && (stream->state != STREAM_OPEN || is_over(stream)) ? -ENOTCONN : 0;
}

int stream_tcp_state(struct socket *socket)
{
	const struct stream *stream = stream_of(socket);

	if (socket->listening)
		return TCP_LISTEN;
	if (stream->state == STREAM_CONNECTING)
		return TCP_SYN_SENT;
	if (stream->state == STREAM_FRESH || is_over(stream))
		return TCP_CLOSE;
	if (stream->peer_finished)
		return TCP_CLOSE_WAIT;
	return stream->cannot_send ? TCP_FIN_WAIT2 : TCP_ESTABLISHED;
}

/* A connection follows the thread that uses it. */
static bool leave_stream(struct socket *socket, struct core *to)
{
	struct stream *stream = stream_of(socket);

	if (!stream->connection)
		return !stream->partner && !stream->inet.port;
	if (stream->state != STREAM_OPEN || !net_can_leave(stream->connection))
		return false;
	inet_unbind(&stream->inet);
	return connection_move(stream->connection, &stream->flow, to);
}

/* What is left unread makes it a reset: RFC 2525, 2.17. */
static void close_stream(struct socket *socket)
{
	struct stream *stream = stream_of(socket);
	const struct linger *linger = &socket->options.linger;

	if (socket->listening)
		stream_stop_listening(stream);
	if (stream->inet.inbox.count || (linger->l_onoff && !linger->l_linger))
		reset(stream);
	if (stream->partner) {
		stream->partner->partner = NULL;
		note_room(stream->partner);
		note_finished(stream->partner);
	}
	if (stream->connection) {
		net_close(stream->connection);
		network_flush();
	}
	inet_unbind(&stream->inet);
	inbox_clear(&stream->inet.inbox);
	set_charged(stream, false);
}

const struct socket_family stream_family = {
	.bind = bind_stream,
	.connect = stream_connect,
	.name = name_stream,
	.send = send_stream,
	.receive = receive_stream,
	.events = stream_events,
	.queued = queued_stream,
	.close = close_stream,
	.listen = stream_listen,
	.accept = stream_accept,
	.shut_down = shut_down_stream,
	.leave = leave_stream,
};
