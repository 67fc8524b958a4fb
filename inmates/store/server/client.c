// SPDX-License-Identifier: GPL-2.0-only
/* Accepts clients, serves their requests straight from the packets, and lets them go. */
#include <stdlib.h>

#include "base/memory.h"
#include "commands/commands.h"
#include "log/journal.h"
#include "server/blocking.h"
#include "server/dispatch.h"
#include "server/output.h"
#include "server/store.h"
#include "server/trace.h"

struct clients clients = { .all = TAILQ_HEAD_INITIALIZER(clients.all) };

static struct client_list gone = TAILQ_HEAD_INITIALIZER(gone);
static struct client *serving;

void client_reset(struct client *client)
{
	transaction_discard(&client->transaction);
	backup_abandon(client);
	trace_abandon(client);
	buffer_free(&client->name);
	client->database = 0;
	client->authenticated = !settings.password.length;
}

static void free_buffers(struct client *client)
{
	client_reset(client);
	buffer_free(&client->input);
	buffer_free(&client->output);
}

/* The connection is no more. */
static void forget(struct client *client)
{
	client->state = CLIENT_GONE;
	blocking_end(client);
	output_forget(client);
	if (client != serving)
		free_buffers(client);
	TAILQ_REMOVE(&clients.all, client, link);
	TAILQ_INSERT_TAIL(&gone, client, link);
	clients.count--;
}

void client_drop(struct client *client)
{
	net_abort(client->connection);
	forget(client);
}

void clients_free_gone(void)
{
	struct client *client = TAILQ_FIRST(&gone);

	if (!client)
		return;
	for (struct client *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		free_buffers(client);
		free(client);
	}
	TAILQ_INIT(&gone);
}

static size_t memory_held_by(const struct client *client)
{
	return client->input.capacity + client->output.capacity +
	       client->transaction.requests.capacity + client->transaction.watches.list.capacity;
}

static struct client *find_largest_above(size_t size, bool authenticated)
{
	struct client *largest = NULL, *client;

	TAILQ_FOREACH(client, &clients.all, link) {
		if (client->authenticated == authenticated && memory_held_by(client) > size) {
			size = memory_held_by(client);
			largest = client;
		}
	}
	return largest;
}

/* Those who have not given the password go first, and never push out one who has. */
bool clients_evict_largest(size_t size)
{
	bool trusted = !serving || serving->authenticated;
	struct client *largest = find_largest_above(trusted ? 2 * BUFFER_SMALL : size, false);

	if (!largest && trusted)
		largest = find_largest_above(size, true);
	if (!largest || largest == serving)
		return false;
	client_drop(largest);
	clients.evicted++;
	return true;
}

static void refuse(struct client *client, const char *error)
{
	reply_error(error);
	output_deliver(client, 0);
	blocking_end(client);
	if (client->state == CLIENT_OPEN)
		client->state = CLIENT_CLOSING;
}

static bool can_serve(const struct client *client)
{
	return client->state == CLIENT_OPEN && !client->paused && !client->blocked;
}

/* Returns what is left of @input. */
static struct bytes serve(struct client *client, struct bytes input)
{
	while (input.length && can_serve(client)) {
		struct request request;
		enum parse_result result =
			request_parse(input, &client->progress, client->authenticated, &request);

		if (result == PARSE_ERROR)
			refuse(client, request.error);
		if (result != PARSE_DONE)
			break;
		if (request.count) {
			journal.awaited = journal.last_sweeping;
			dispatch(client, &request, bytes_at(input.data, request.size));
			journal_end();
			if (client->blocked)
				break;
			if (unlikely(client->deadline_ms))
				blocking_end(client);
			output_deliver(client, journal.awaited);
		}
		input = bytes_after(input, request.size);
	}
	return input;
}

static void serve_buffered(struct client *client)
{
	struct bytes input = buffer_bytes(&client->input);

	buffer_consume(&client->input, input.length - serve(client, input).length);
}

/* Closing before the peer does could reset the connection, and lose it the last replies. */
static OUT_OF_LINE void wind_down(struct client *client)
{
	if (client->state == CLIENT_GONE || client->paused)
		return;
	blocking_end(client);
	client->state = CLIENT_CLOSING;
	buffer_free(&client->input);
	if (buffer_length(&client->output))
		return;
	if (client->finished) {
		net_close(client->connection);
		forget(client);
	} else {
		net_shutdown(client->connection);
	}
}

static void end_serving(struct client *client)
{
	serving = NULL;
	if (client->state != CLIENT_OPEN || client->finished)
		wind_down(client);
}

void client_resume(struct client *client)
{
	serving = client;
	serve_buffered(client);
	end_serving(client);
}

static void received(struct net_connection *connection, struct net_buffer *packet)
{
	struct client *client = connection->context;
	struct bytes input = bytes_at(packet->data, packet->length);
	bool buffered = buffer_length(&client->input);

	serving = client;
	if (!buffered)
		input = serve(client, input);
	if (client->state == CLIENT_OPEN && !buffer_append(&client->input, input))
		refuse(client, "OOM no memory is left for this request");
	if (buffered)
		serve_buffered(client);
	end_serving(client);
}

static void opened(struct net_connection *connection)
{
	static const char refusal[] = "-ERR max number of clients reached\r\n";
	struct client *client =
		clients.count < settings.max_clients ? calloc(1, sizeof(*client)) : NULL;

	if (!client) {
		net_send(connection, refusal, strlen(refusal));
		net_close(connection);
		clients.rejected++;
		return;
	}
	connection->context = client;
	client->connection = connection;
	client->id = ++clients.accepted;
	client_reset(client);
	TAILQ_INSERT_TAIL(&clients.all, client, link);
	clients.count++;
}

static void writable(struct net_connection *connection)
{
	output_send(connection->context);
}

static void finished(struct net_connection *connection)
{
	struct client *client = connection->context;

	client->finished = true;
	wind_down(client);
}

static void failed(struct net_connection *connection, UNUSED int error)
{
	forget(connection->context);
}

const struct net_tcp_handlers client_handlers = {
	.opened = opened,
	.received = received,
	.writable = writable,
	.finished = finished,
	.failed = failed,
};
