// SPDX-License-Identifier: GPL-2.0-only
/*
 * A client has two holds. The first keeps its transaction, so that it is released however many
 * requests follow; the second gathers all later replies.
 */
#include "base/memory.h"
#include "log/journal.h"
#include "server/output.h"
#include "server/reply.h"

/* Libraries send a whole pipeline before they read, so this is large. */
#define BACKLOG_LIMIT (memory.buffer_limit / 4)

static struct client_list held = TAILQ_HEAD_INITIALIZER(held);

static inline void hold(struct client *client, uint64_t transaction, size_t size)
{
	struct hold *first = &client->holds[0], *last = &client->holds[1];

	if (!first->replies)
		TAILQ_INSERT_TAIL(&held, client, held_link);
	if (!first->replies || (!last->replies && transaction <= first->transaction))
		last = first;
	last->transaction = MAX(last->transaction, transaction);
	last->size += size;
	last->replies++;
}

/* Sends what it may of @bytes and queues the rest. False if there is no memory for that. */
static inline bool pass_on(struct client *client, struct bytes bytes, bool waits)
{
	if (!waits && !client->sendable)
		bytes = bytes_after(bytes, net_send(client->connection, bytes.data, bytes.length));
	if (!waits)
		client->sendable += bytes.length;
	return buffer_append(&client->output, bytes);
}

/* A large reply may have no room beside its own copy. */
static OUT_OF_LINE void take_over_reply(struct client *client, bool waits)
{
	buffer_free(&client->output);
	client->output = reply.text;
	reply.text = (struct buffer){};
	if (waits)
		return;
	buffer_consume(&client->output,
		       net_send(client->connection, client->output.data, client->output.end));
	client->sendable = buffer_length(&client->output);
}

void output_deliver(struct client *client, uint64_t transaction)
{
	bool waits = transaction > journal.durable || client->holds[0].replies, queued = true;
	size_t before = buffer_length(&client->output);

	if (unlikely(reply.overflowed)) {
		reply_reset();
		reply_error("OOM the command was run, but no memory is left for its reply");
	}
	if (unlikely(reply.text.end > MIB) && !before)
		take_over_reply(client, waits);
	else
		queued = pass_on(client, bytes_at(reply.text.data, reply.text.end), waits);
	if (reply.value.length)
		queued = queued && pass_on(client, reply.value, waits) &&
			 pass_on(client, bytes_of("\r\n"), waits);
	reply_reset();
	if (!queued) {
		client_drop(client);
		return;
	}
	if (waits)
		hold(client, transaction, buffer_length(&client->output) - before);
	if (buffer_length(&client->output) > BACKLOG_LIMIT) {
		client->paused = true;
		net_pause(client->connection);
	}
}

void output_send(struct client *client)
{
	size_t sent = client->sendable
			      ? net_send(client->connection, buffer_bytes(&client->output).data,
					 client->sendable)
			      : 0;

	client->sendable -= sent;
	buffer_consume(&client->output, sent);
	if (client->paused && buffer_length(&client->output) <= BACKLOG_LIMIT / 2) {
		client->paused = false;
		net_resume(client->connection);
		client_resume(client);
	} else if (client->state == CLIENT_CLOSING) {
		client_resume(client);
	}
}

void output_forget(struct client *client)
{
	if (client->holds[0].replies)
		TAILQ_REMOVE(&held, client, held_link);
	memset(client->holds, 0, sizeof(client->holds));
}

static bool is_due(const struct hold *hold)
{
	return hold->replies && hold->transaction <= journal.durable;
}

/*
 * Sending may serve requests, and those may drop other clients. So the clients are taken off the
 * list first, each as its turn comes; @mark stands at the end of those that were there.
 */
static struct client *take_next_held(struct client *mark)
{
	struct client *client = TAILQ_FIRST(&held);

	TAILQ_REMOVE(&held, client, held_link);
	return client == mark ? NULL : client;
}

void output_release_durable(void)
{
	static struct client mark;

	TAILQ_INSERT_TAIL(&held, &mark, held_link);
	for (struct client *client; (client = take_next_held(&mark));) {
		bool due = is_due(&client->holds[0]);

		while (is_due(&client->holds[0])) {
			client->sendable += client->holds[0].size;
			client->holds[0] = client->holds[1];
			client->holds[1] = (struct hold){};
		}
		if (client->holds[0].replies)
			TAILQ_INSERT_TAIL(&held, client, held_link);
		if (due)
			output_send(client);
	}
}

/* Making room for the errors may drop any client, so the buffer is no client's meanwhile. */
static void replace_held(struct client *client, struct bytes error)
{
	size_t replies = client->holds[0].replies + client->holds[1].replies;
	struct buffer output = client->output;

	output_forget(client);
	client->output = (struct buffer){};
	output.end = output.start + client->sendable;
	while (replies && buffer_append(&output, error))
		replies--;
	client->output = output;
	client->sendable = buffer_length(&output);
	if (client->state == CLIENT_GONE)
		return;
	if (replies)
		client_drop(client);
	else
		output_send(client);
}

void output_fail_held(void)
{
	while (!TAILQ_EMPTY(&held))
		replace_held(
			TAILQ_FIRST(&held),
			bytes_of(
				"-IOERR the disk has failed; this command may or may not have taken effect\r\n"));
}
