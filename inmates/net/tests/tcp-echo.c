// SPDX-License-Identifier: BSD-2-Clause
/* Echoes on TCP port 7, for the system tests and benchmarks. Any argument makes it never sleep. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cloister/net.h>

#define ECHO_PORT 7

/* A connection's context: what net_send() did not take. Receiving is paused while there is any. */
struct rest {
	size_t start, end;
	uint8_t bytes[];
};

static void opened(struct net_connection *connection)
{
	connection->context = NULL;
}

static void received(struct net_connection *connection, struct net_buffer *buffer)
{
	size_t taken = net_send(connection, buffer->data, buffer->length);
	struct rest *rest;

	if (taken == buffer->length)
		return;
	rest = malloc(sizeof(*rest) + buffer->length);
	if (!rest) {
		net_abort(connection);
		return;
	}
	*rest = (struct rest){ taken, buffer->length };
	memcpy(rest->bytes, buffer->data, buffer->length);
	connection->context = rest;
	net_pause(connection);
}

static void writable(struct net_connection *connection)
{
	struct rest *rest = connection->context;

	rest->start += net_send(connection, rest->bytes + rest->start, rest->end - rest->start);
	if (rest->start < rest->end)
		return;
	free(rest);
	connection->context = NULL;
	net_resume(connection);
}

static void failed(struct net_connection *connection, __attribute__((unused)) int error)
{
	free(connection->context);
}

int main(int count, __attribute__((unused)) char **arguments)
{
	static const struct net_tcp_handlers handlers = { opened, received, writable, net_close,
							  failed };

	if (net_open(&(struct net_options){ .never_sleep = count > 1 }))
		return EXIT_FAILURE;
	if (!net_listen(&(struct net_address){ .port = ECHO_PORT }, &handlers, NULL))
		err(EXIT_FAILURE, "cannot listen");
	printf("echoing on TCP port %d\n", ECHO_PORT);
	fflush(stdout);
	net_run();
	return EXIT_SUCCESS;
}
