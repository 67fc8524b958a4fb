// SPDX-License-Identifier: BSD-2-Clause
/*
 * Clients for any server, which ci/benchmarks/bench_servers.py orders about through TCP port 9.
 * Each order is a line, with bytes in hexadecimal, and is answered with a line once it is done:
 *
 *   tcp|udp SERVER CLIENTS COUNT REQUEST REPLY
 *
 * Each client waits for its reply, and checks it, before it asks again. Connections stay open for
 * the next order, unless that has another server or fewer clients. For a proxy to pass requests to,
 * port 80 answers each with the order's reply.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cloister/net.h>

#define ORDER_PORT	9
#define BACK_END_PORT	80
#define MAX_CLIENTS	2000
#define MAX_MESSAGE	1400
#define OPENING_AT_ONCE 16 /* fewer than any server's backlog */
#define SILENCE_US	2000000

struct message {
	uint8_t bytes[MAX_MESSAGE];
	size_t size;
};

struct client {
	struct net_connection *connection;
	size_t received;
};

static struct {
	char kind[sizeof("tcp")];
	struct net_address server;
	unsigned int clients, count;
	struct message request, reply;
} order;

static struct net_connection *commander;
static struct net_udp *udp;
static struct client clients[MAX_CLIENTS];
static unsigned int begun, opened, asked, answered;

static void answer_order(const char *line)
{
	net_send(commander, line, strlen(line));
	order.count = 0;
}

static void ask(struct net_connection *connection)
{
	if (asked >= order.count)
		return;
	asked++;
	if (connection)
		net_send(connection, order.request.bytes, order.request.size);
	else
		net_udp_send(udp, &order.server, order.request.bytes, order.request.size);
}

/* Returns whether the reply is now whole. */
static bool check(size_t *received, const struct net_buffer *buffer)
{
	if (!order.count)
		return false;
	if (buffer->length > order.reply.size - *received ||
	    memcmp(order.reply.bytes + *received, buffer->data, buffer->length) != 0) {
		warnx("the reply was: %.*s", (int)buffer->length, buffer->data);
		answer_order("a reply was wrong\n");
		return false;
	}
	*received = (*received + buffer->length) % order.reply.size;
	if (!*received && ++answered == order.count)
		answer_order("done\n");
	return !*received;
}

static void datagram_came(__attribute__((unused)) struct net_udp *endpoint,
			  struct net_buffer *datagram,
			  __attribute__((unused)) const struct net_address *sender,
			  __attribute__((unused)) void *context)
{
	if (check(&(size_t){ 0 }, datagram))
		ask(NULL);
}

/* Also at the start, and then for what was lost. */
static void send_datagrams(struct net_timer *timer)
{
	static unsigned int answered_before;

	if (!order.count || strcmp(order.kind, "udp") != 0)
		return;
	if (!asked || answered == answered_before) {
		asked = answered;
		for (unsigned int i = 0; i < order.clients; i++)
			ask(NULL);
	}
	answered_before = answered;
	net_timer_start(timer, SILENCE_US);
}

static void reply_came(struct net_connection *connection, struct net_buffer *buffer)
{
	if (check(&((struct client *)connection->context)->received, buffer))
		ask(connection);
}

static void client_failed(struct net_connection *connection, __attribute__((unused)) int error)
{
	((struct client *)connection->context)->connection = NULL;
	if (order.count)
		answer_order("a connection failed\n");
}

static void client_finished(struct net_connection *connection)
{
	client_failed(connection, 0);
	net_abort(connection);
}

static void client_opened(struct net_connection *connection);

static void open_more_or_start(void)
{
	static const struct net_tcp_handlers handlers = { client_opened, reply_came, NULL,
							  client_finished, client_failed };

	for (; begun < order.clients && begun - opened < OPENING_AT_ONCE; begun++)
		clients[begun] =
			(struct client){ net_connect(&order.server, &handlers, &clients[begun]),
					 0 };
	for (unsigned int i = 0; opened == order.clients && i < opened; i++)
		if (clients[i].connection)
			ask(clients[i].connection);
}

static void client_opened(__attribute__((unused)) struct net_connection *connection)
{
	opened++;
	open_more_or_start();
}

static void close_clients(void)
{
	while (begun--)
		if (clients[begun].connection)
			net_abort(clients[begun].connection);
	begun = opened = 0;
}

static void read_message(struct message *message, const char *digits)
{
	for (message->size = 0; message->size < MAX_MESSAGE; message->size++, digits += 2)
		if (sscanf(digits, "%2hhx", &message->bytes[message->size]) != 1)
			break;
}

static void obey(char *line)
{
	static struct net_timer datagrams = { .expired = send_datagrams };
	char server[NET_ADDRESS_TEXT_SIZE], before[NET_ADDRESS_TEXT_SIZE],
		*reply = strrchr(line, ' ');
	int request;

	net_address_format(&order.server, before);
	if (sscanf(line, "%3s %50s %u %u %n", order.kind, server, &order.clients, &order.count,
		   &request) != 4 ||
	    net_address_parse(&order.server, server) || order.clients > MAX_CLIENTS)
		errx(EXIT_FAILURE, "a bad order: %s", line);
	*reply++ = '\0';
	read_message(&order.request, line + request);
	read_message(&order.reply, reply);
	asked = answered = 0;
	if (strcmp(server, before) != 0 || order.clients < begun)
		close_clients();
	if (!order.count)
		answer_order("done\n");
	else if (!strcmp(order.kind, "udp"))
		send_datagrams(&datagrams);
	else
		open_more_or_start();
}

static void order_came(struct net_connection *connection, struct net_buffer *buffer)
{
	static char line[5 * MAX_MESSAGE];
	static size_t length;

	commander = connection;
	for (size_t i = 0; i < buffer->length && length < sizeof(line); i++) {
		line[length++] = (char)buffer->data[i];
		if (buffer->data[i] == '\n') {
			line[length - 1] = '\0';
			length = 0;
			obey(line);
		}
	}
}

static void request_came(struct net_connection *connection,
			 __attribute__((unused)) struct net_buffer *request)
{
	net_send(connection, order.reply.bytes, order.reply.size);
}

static void ignore(__attribute__((unused)) struct net_connection *connection)
{
}

static void ignore_failure(__attribute__((unused)) struct net_connection *connection,
			   __attribute__((unused)) int error)
{
}

int main(void)
{
	static const struct net_tcp_handlers orders = { ignore, order_came, NULL, net_close,
							ignore_failure };
	static const struct net_tcp_handlers back_end = { ignore, request_came, NULL, net_close,
							  ignore_failure };

	if (net_open(NULL))
		return EXIT_FAILURE;
	udp = net_udp_open(&(struct net_address){}, datagram_came, NULL);
	if (!udp || !net_listen(&(struct net_address){ .port = ORDER_PORT }, &orders, NULL) ||
	    !net_listen(&(struct net_address){ .port = BACK_END_PORT }, &back_end, NULL))
		err(EXIT_FAILURE, "cannot open the ports");
	puts("ready");
	fflush(stdout);
	net_run();
	return EXIT_SUCCESS;
}
