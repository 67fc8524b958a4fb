// SPDX-License-Identifier: BSD-2-Clause
/* The ends of the tests' connections. */
#include <stdlib.h>
#include <sys/param.h>

#include "peers.h"

#define LONGEST_WRITE 5000
#define LOOPBACK_PORT 17000
#define PORTS_TO_TRY  100

struct peer *clients, *servers, server_template;
size_t accepted;
bool check_streams = true;
struct net_address server_address;
unsigned int patience_s = 60;

static struct net_listener *listener;
static size_t peer_count;

static uint8_t stream_byte(size_t offset)
{
	return offset ^ offset / 251 ^ offset / 65521;
}

static void fill(uint8_t *bytes, size_t offset, size_t length)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = stream_byte(offset + i);
}

/* Sends one piece, in one of the two ways, and returns false if it did not fit. */
static bool send_piece(struct peer *peer)
{
	size_t wish = random() % LONGEST_WRITE + 1, length = MIN(peer->to_send - peer->sent, wish);
	uint8_t bytes[LONGEST_WRITE], *room;
	size_t taken;

	if (random() % 2) {
		fill(bytes, peer->sent, length);
		taken = net_send(peer->connection, bytes, length);
		peer->sent += taken;
		return taken == length;
	}
	room = net_reserve(peer->connection, NET_RESERVE_MAX);
	if (!room)
		return false;
	length %= NET_RESERVE_MAX;
	fill(room, peer->sent, NET_RESERVE_MAX);
	net_commit(peer->connection, length);
	peer->sent += length;
	return true;
}

void peer_send(struct peer *peer, size_t more)
{
	peer->to_send += more;
	while (!peer->blocked && peer->sent < peer->to_send)
		peer->blocked = !send_piece(peer);
	if (peer->blocked)
		return;
	if (peer->shut_down_when_sent)
		net_shutdown(peer->connection);
	if (peer->close_when_sent)
		peer_close(peer);
}

void peer_resume(struct peer *peer)
{
	peer->paused = false;
	net_resume(peer->connection);
}

void peer_close(struct peer *peer)
{
	net_close(peer->connection);
	peer->connection = NULL;
}

static struct peer *peer_of(struct net_connection *connection)
{
	struct peer *peer = connection->context;

	assert_ptr_equal(peer->connection, connection);
	return peer;
}

static void opened(struct net_connection *connection)
{
	struct peer *peer = connection->context;

	if (peer == &server_template) {
		assert_true(accepted < peer_count);
		peer = connection->context = &servers[accepted++];
		*peer = server_template;
		peer->connection = connection;
	}
	assert_false(peer->opened);
	peer->opened = true;
	peer->paused = peer->pause_at_once;
	if (peer->paused)
		net_pause(connection);
	peer_send(peer, 0);
}

static void received(struct net_connection *connection, struct net_buffer *buffer)
{
	struct peer *peer = peer_of(connection);

	assert_true(peer->opened && !peer->paused && !peer->finished && buffer->length);
	for (size_t i = 0; i < buffer->length; i++)
		if (buffer->data[i] != stream_byte(peer->received++) && check_streams)
			fail_msg("byte %zu of the stream is wrong", peer->received - 1);
}

static void writable(struct net_connection *connection)
{
	peer_of(connection)->blocked = false;
	peer_send(peer_of(connection), 0);
}

static void finished(struct net_connection *connection)
{
	assert_false(peer_of(connection)->finished || peer_of(connection)->paused);
	peer_of(connection)->finished = true;
}

static void failed(struct net_connection *connection, int error)
{
	peer_of(connection)->error = error;
	peer_of(connection)->connection = NULL;
}

static const struct net_tcp_handlers handlers = { opened, received, writable, finished, failed };

void peer_connect(struct peer *peer)
{
	peer->connection = net_connect(&server_address, &handlers, peer);
	assert_non_null(peer->connection);
}

static bool on_loopback(void)
{
	return ntohl(net_ipv4(&server_address)) == INADDR_LOOPBACK;
}

struct net_address listening_address(void)
{
	return on_loopback() ? server_address : (struct net_address){ .port = server_address.port };
}

void peers_start(const char *ip, size_t count)
{
	static uint16_t ports_used;

	peer_count = count;
	accepted = 0;
	server_template = (struct peer){};
	clients = calloc(count, sizeof(*clients));
	servers = calloc(count, sizeof(*servers));
	assert_int_equal(net_address_parse(&server_address, ip), 0);
	for (int i = 0; !listener && i < PORTS_TO_TRY; i++) {
		struct net_address local;

		server_address.port = (on_loopback() ? LOOPBACK_PORT : TEST_PORT) + ports_used++;
		local = listening_address();
		listener = net_listen(&local, &handlers, &server_template);
	}
	assert_non_null(listener);
}

void peers_stop(void)
{
	net_listener_close(listener);
	listener = NULL;
	for (size_t i = 0; i < peer_count; i++) {
		if (clients[i].connection)
			net_abort(clients[i].connection);
		if (servers[i].connection)
			net_abort(servers[i].connection);
	}
	free(clients);
	free(servers);
	run_for_ms(1);
}

static void stop_running(UNUSED struct net_timer *timer)
{
	net_stop();
}

void run_for_ms(uint64_t ms)
{
	static struct net_timer timer = { .expired = stop_running };

	net_timer_start(&timer, ms * US_PER_MS);
	net_run();
}

void run_a_little(uint64_t start_us)
{
	assert_true(net_now_us() - start_us < (uint64_t)patience_s * US_PER_S);
	run_for_ms(1);
}
