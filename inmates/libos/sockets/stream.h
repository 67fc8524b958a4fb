/* SPDX-License-Identifier: BSD-2-Clause */
/* A TCP socket. Its other end is a connection of the stack's, or a partner within the cell. */
#ifndef LIBOS_STREAM_H
#define LIBOS_STREAM_H

#include "sockets/internet.h"

enum stream_state {
	STREAM_FRESH, /* or listening */
	STREAM_CONNECTING,
	STREAM_OPEN,
	STREAM_BROKEN,
};

struct stream {
	struct inet inet;
	enum stream_state state;
	struct net_connection *connection;
	struct flow *flow;	/* once it has left its port's core */
	struct stream *partner; /* on the same core */
	bool has_room;		/* to send */
	bool paused;
	bool throttled; /* its window is narrow, for want of memory */
	bool charged;	/* for a whole window, as it is paused with that wide */
	bool peer_finished, cannot_receive, cannot_send;
	bool owes_result; /* connect() has yet to say how it went */
	/* A listener's connections that wait to be accepted. */
	struct list backlog, backlog_link;
	unsigned int backlog_count, backlog_limit;
};

static inline struct stream *stream_of(struct socket *socket)
{
	return OWNER_OF(socket, struct stream, inet.socket);
}

static inline struct socket *socket_of(struct stream *stream)
{
	return &stream->inet.socket;
}

/* stream.c. The stack's handlers, for a connection whose context is its stream. */
void stream_received(struct net_connection *connection, struct net_buffer *buffer);
void stream_writable(struct net_connection *connection);
void stream_finished(struct net_connection *connection);
void stream_failed(struct net_connection *connection, int error);
void stream_break(struct stream *stream, int error);

/* connecting.c */
long stream_connect(struct socket *socket, const struct address *address);
long stream_listen(struct socket *socket, int backlog);
long stream_accept(struct socket *socket, struct socket **accepted, struct address *peer);
void stream_stop_listening(struct stream *listener);

#endif
