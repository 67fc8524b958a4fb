// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request enters the window when it is due, and waits there in its connection's queue. It is sent
 * once the connection has had its replies (unless it was recorded in a pipeline), and the window
 * has moved past the request that it depends on. The oldest in the window can therefore always go.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "tool/order.h"
#include "tool/player.h"
#include "tool/seats.h"

#define WINDOW	    (1 << 16)
#define EVENT_BATCH 256
#define SPARE_FILES 16

_Static_assert(WINDOW >= MOST_CONNECTIONS, "all copies of a request enter together");

struct play {
	struct bytes events;
	uint64_t due, sent;
	uint64_t awaited; /* by number */
	size_t replies;	  /* that are yet to come */
	bool writes, pipelined, may_fail, failed, done;
	struct play *next;	   /* of its connection */
	struct connection *parked; /* those that wait for it */
};

struct connection {
	struct sender sender;
	unsigned int copy;
	struct play *first, *unsent, *last;
	bool is_parked, is_ready, is_clogged;
	struct connection *next_parked, *next_ready;
};

static struct {
	const struct options *options;
	struct results *results;
	struct connection *connections, *ready;
	unsigned int seats, turn;
	int epoll;
	int64_t shift_ms;
	struct bytes unplayed;
	struct trace_event previous;
	uint64_t oldest, end; /* the numbers of the requests in the window */
	struct play window[WINDOW];
} player;

static void watch(struct connection *connection, int operation)
{
	struct epoll_event event = { .events = EPOLLIN | (connection->is_clogged ? EPOLLOUT : 0),
				     .data.ptr = connection };

	if (epoll_ctl(player.epoll, operation, connection->sender.server.context->fd, &event))
		err(EXIT_FAILURE, "cannot watch a connection");
}

static void allow_files(unsigned int count)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	if (files.rlim_max < count + SPARE_FILES)
		errx(EXIT_FAILURE, "%u connections are too many for `ulimit -Hn`, which is %lu",
		     count, files.rlim_max);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

struct sender *player_connect(const char *address, unsigned int seats,
			      const struct options *options)
{
	unsigned int count = seats * options->copies;

	allow_files(count);
	player.seats = seats;
	player.connections = calloc(count, sizeof(*player.connections));
	player.epoll = epoll_create1(0);
	if (!player.connections || player.epoll < 0)
		err(EXIT_FAILURE, "cannot make %u connections", count);
	for (unsigned int i = 0; i < count; i++) {
		struct connection *connection = &player.connections[i];
		struct server *server = &connection->sender.server;

		connection->copy = i / seats;
		*server = server_connect(address, options->password_file);
		/* A server that has too many clients says so only now. */
		freeReplyObject(server_call(server, "PING"));
		watch(connection, EPOLL_CTL_ADD);
	}
	return &player.connections->sender;
}

static void stop_blocking(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		redisContext *context = player.connections[i].sender.server.context;

		context->flags &= ~REDIS_BLOCK;
		fcntl(context->fd, F_SETFL, O_NONBLOCK);
	}
}

static struct play *play_of(uint64_t number)
{
	return &player.window[number % WINDOW];
}

static void make_ready(struct connection *connection)
{
	if (connection->is_ready)
		return;
	connection->is_ready = true;
	connection->next_ready = player.ready;
	player.ready = connection;
}

static void enqueue(struct play model, unsigned int index)
{
	struct connection *connection = &player.connections[index];
	struct play *play = play_of(player.end);

	*play = model;
	if (!player.options->unordered)
		play->awaited = order_add(player.end, play->events, connection->copy, index);
	player.end++;
	*(connection->first ? &connection->last->next : &connection->first) = play;
	connection->last = play;
	connection->unsent = connection->unsent ?: play;
	make_ready(connection);
}

static void describe(struct play *play)
{
	struct trace_event event;

	for (struct bytes rest = play->events, text; trace_take(&rest, &event, &text);) {
		play->writes |= !!(trace_parse(text).command->flags & WRITES);
		play->may_fail |= !!(event.flags & TRACE_FAILED);
	}
}

/* Returns when the next request is due, or never if the window has no room or there is none. */
static uint64_t admit(void)
{
	uint64_t now = pace_now();

	while (player.unplayed.length &&
	       player.end - player.oldest + player.options->copies <= WINDOW) {
		struct bytes rest = player.unplayed;
		struct trace_event event;
		struct play play = { .events = trace_take_request(&rest, &event) };

		play.due = pace_due(&player.results->pace, event.time_us * PACE_NS_PER_US);
		if (play.due > now)
			return play.due;
		describe(&play);
		/* The store's clock stands still while it serves what came in one piece. */
		play.pipelined = event.client == player.previous.client &&
				 event.time_us == player.previous.time_us;
		if (!player.options->clients)
			player.turn = seat_of(event.client);
		else if (!play.pipelined)
			player.turn = (player.turn + 1) % player.seats;
		for (unsigned int copy = 0; copy < player.options->copies; copy++)
			enqueue(play, copy * player.seats + player.turn);
		player.previous = event;
		player.unplayed = rest;
	}
	return UINT64_MAX;
}

static bool may_send(struct connection *connection, const struct play *play)
{
	struct play *awaited = play_of(play->awaited);

	if (connection->is_parked || (play != connection->first && !play->pipelined))
		return false;
	if (play->awaited < player.oldest)
		return true;
	player.results->held++;
	connection->is_parked = true;
	connection->next_parked = awaited->parked;
	awaited->parked = connection;
	return false;
}

static void send_queued(struct connection *connection)
{
	struct server *server = &connection->sender.server;
	uint64_t now = pace_now();
	int written;

	for (struct play *play; (play = connection->unsent) && may_send(connection, play);) {
		play->replies = sender_queue(&connection->sender, play->events, connection->copy,
					     player.shift_ms);
		play->sent = now;
		histogram_add(&player.results->lag, now - play->due);
		connection->unsent = play->next;
	}
	if (redisBufferWrite(server->context, &written) != REDIS_OK)
		server_fail(server, server->context->errstr);
	if (connection->is_clogged == !written)
		return;
	connection->is_clogged = !written;
	watch(connection, EPOLL_CTL_MOD);
}

static void send_ready(void)
{
	for (; player.ready; player.ready = player.ready->next_ready) {
		player.ready->is_ready = false;
		send_queued(player.ready);
	}
}

static void move_window(void)
{
	for (; player.oldest < player.end && play_of(player.oldest)->done; player.oldest++) {
		for (struct connection *connection = play_of(player.oldest)->parked; connection;
		     connection = connection->next_parked) {
			connection->is_parked = false;
			make_ready(connection);
		}
	}
}

/* Those of an EXEC's commands are in its array. */
static const char *error_in(const redisReply *reply)
{
	for (size_t i = 0; reply->type == REDIS_REPLY_ARRAY && i < reply->elements; i++)
		if (reply->element[i]->type == REDIS_REPLY_ERROR)
			return reply->element[i]->str;
	return reply->type == REDIS_REPLY_ERROR ? reply->str : NULL;
}

static void take_reply(struct connection *connection, const redisReply *reply, uint64_t now)
{
	struct results *results = player.results;
	struct play *play = connection->first;
	const char *error = error_in(reply);

	if (play == connection->unsent || !play)
		errx(EXIT_FAILURE, "%s replies to what it was not asked",
		     connection->sender.server.address);
	if (error && !play->may_fail && !play->failed) {
		play->failed = true;
		if (!results->errors++)
			results->first_error = strdup(error);
	}
	if (--play->replies)
		return;
	histogram_add(play->writes ? &results->writes : &results->reads, now - play->sent);
	play->done = true;
	connection->first = play->next;
}

static void receive(struct connection *connection)
{
	struct server *server = &connection->sender.server;
	int status = redisBufferRead(server->context);
	uint64_t now = pace_now();
	void *reply;

	while (status == REDIS_OK &&
	       (status = redisGetReplyFromReader(server->context, &reply)) == REDIS_OK && reply) {
		take_reply(connection, reply, now);
		freeReplyObject(reply);
	}
	if (status != REDIS_OK)
		server_fail(server, server->context->errstr);
	make_ready(connection);
}

/* Returns whether any connection had news by then. */
static bool receive_until(uint64_t until)
{
	struct epoll_event events[EVENT_BATCH];
	int count = epoll_wait(player.epoll, events, EVENT_BATCH, 0);

	if (count <= 0 && pace_wait(player.epoll, until))
		count = epoll_wait(player.epoll, events, EVENT_BATCH, 0);
	for (int i = 0; i < count; i++)
		receive(events[i].data.ptr);
	move_window();
	return count > 0;
}

void player_play(const struct trace_file *trace, const struct options *options,
		 struct results *results)
{
	const uint64_t patience = REPLY_TIMEOUT_S * PACE_NS_PER_SECOND;

	stop_blocking(player.seats * options->copies);
	player.options = options;
	player.results = results;
	player.unplayed = trace->requests;
	player.oldest = player.end = 1;
	player.shift_ms = sender_date_shift_ms(trace);
	results->pace = pace_start(options->speed);
	for (uint64_t heard = pace_now(); player.unplayed.length || player.oldest < player.end;) {
		uint64_t due = admit();

		send_ready();
		if (receive_until(MIN(due, heard + patience)) || player.oldest == player.end)
			heard = pace_now();
		else if (pace_now() >= heard + patience)
			errx(EXIT_FAILURE, "%s has not replied for %d seconds",
			     player.connections->sender.server.address, REPLY_TIMEOUT_S);
	}
}
