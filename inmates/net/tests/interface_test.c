// SPDX-License-Identifier: BSD-2-Clause
/* What cloister/net.h promises, checked on both back ends. PEER is where this program meets itself.
 */
#include <stdlib.h>
#include <string.h>

#include "peers.h"

#ifndef PEER
#define PEER "127.0.0.1"
#endif

#define LIMIT	       8
#define BULK	       (2048 * KIB)
#define MORE_THAN_FITS (65536 * KIB)

static int start(UNUSED void **state)
{
	peers_start(PEER, LIMIT);
	return 0;
}

static int stop(UNUSED void **state)
{
	peers_stop();
	return 0;
}

static void connect_one(void)
{
	peer_connect(clients);
	run_until(clients->opened && servers->opened);
}

static void streams_flow_both_ways_and_end(UNUSED void **state)
{
	struct net_address peer;

	*clients = server_template = (struct peer){ .to_send = BULK, .shut_down_when_sent = true };
	connect_one();
	net_peer(clients->connection, &peer);
	assert_memory_equal(&peer.ip, &server_address.ip, sizeof(peer.ip));
	assert_int_equal(peer.port, server_address.port);
	run_until(clients->finished && servers->finished);
	assert_int_equal(clients->received, BULK);
	assert_int_equal(servers->received, BULK);
}

static void close_delivers_what_is_queued(UNUSED void **state)
{
	server_template = (struct peer){ .to_send = BULK, .close_when_sent = true };
	connect_one();
	run_until(clients->finished);
	assert_int_equal(clients->received, BULK);
}

static void a_paused_reader_holds_up_the_writer(UNUSED void **state)
{
	size_t before;

	server_template.pause_at_once = true;
	clients->to_send = MORE_THAN_FITS;
	connect_one();
	do {
		before = clients->sent;
		run_for_ms(100);
	} while (clients->sent != before);
	assert_true(clients->blocked);

	clients->to_send = clients->sent + BULK;
	clients->shut_down_when_sent = true;
	peer_resume(servers);
	run_until(servers->finished);
	assert_int_equal(servers->received, clients->to_send);
}

static void the_end_waits_for_a_paused_reader(UNUSED void **state)
{
	server_template.pause_at_once = true;
	*clients = (struct peer){ .to_send = KIB, .close_when_sent = true };
	connect_one();
	run_for_ms(20);
	peer_resume(servers);
	run_until(servers->finished);
	assert_int_equal(servers->received, KIB);
}

static void abort_resets_the_peer(UNUSED void **state)
{
	connect_one();
	net_abort(clients->connection);
	clients->connection = NULL;
	run_until(servers->error);
	assert_int_equal(servers->error, ECONNRESET);
}

static void a_closed_port_refuses(UNUSED void **state)
{
	struct net_address closed = server_address;

	peers_stop();
	peers_start(PEER, LIMIT);
	server_address = closed;
	peer_connect(clients);
	run_until(clients->error);
	assert_int_equal(clients->error, ECONNREFUSED);
}

static void one_connection_too_many_is_reset(UNUSED void **state)
{
	const size_t pairs = LIMIT / 2;

	for (size_t i = 0; i < pairs; i++)
		peer_connect(&clients[i]);
	run_until(accepted == pairs);
	assert_null(net_connect(&server_address, NULL, NULL));
	assert_int_equal(errno, EMFILE);

	peer_close(servers);
	peer_connect(&clients[pairs]);
	run_until(clients[pairs].error);
	assert_int_equal(accepted, pairs);

	peer_close(&servers[1]);
	peer_connect(&clients[pairs + 1]);
	run_until(accepted == pairs + 1);
}

static void answer(struct net_udp *udp, struct net_buffer *datagram,
		   UNUSED const struct net_address *sender, UNUSED void *context)
{
	datagram->data[0]++;
	datagram->length--;
	assert_int_equal(net_udp_reply(udp, datagram), 0);
}

static void keep(UNUSED struct net_udp *udp, struct net_buffer *datagram,
		 const struct net_address *sender, void *context)
{
	struct net_buffer **place = context;

	assert_int_equal(sender->port, server_address.port);
	assert_true(net_buffer_hold(datagram));
	while (*place)
		place++;
	*place = datagram;
}

static void datagrams_are_answered_and_can_be_held(UNUSED void **state)
{
	struct net_address local = listening_address();
	struct net_buffer *held[LIMIT + 1] = {};
	struct net_udp *server, *client;

	server = net_udp_open(&local, answer, NULL);
	assert_non_null(server);
	assert_null(net_udp_open(&local, answer, NULL));
	assert_int_equal(errno, EADDRINUSE);
	local.port = 0;
	client = net_udp_open(&local, keep, held);

	for (int i = 0; i < LIMIT; i++) {
		assert_int_equal(net_udp_send(client, &server_address, (char[]){ i, 'a', 'b' }, 3),
				 0);
		run_until(held[i]);
	}
	for (int i = 0; i < LIMIT; i++) {
		assert_int_equal(held[i]->length, 2);
		assert_memory_equal(held[i]->data, ((char[]){ i + 1, 'a' }), 2);
		net_buffer_release(held[i]);
	}
	net_udp_close(client);
	net_udp_close(server);
}

static struct net_timer *fired[3];

static void note_firing(struct net_timer *timer)
{
	fired[!!fired[0] + !!fired[1]] = timer;
}

static void timers_fire_in_order_unless_stopped(UNUSED void **state)
{
	struct net_timer late = { .expired = note_firing }, early = late, stopped = late;
	uint64_t start = net_now_us();

	net_timer_start(&late, 1);
	net_timer_start(&stopped, 2000);
	net_timer_start(&early, 3000);
	net_timer_start(&late, 9000);
	net_timer_stop(&stopped);
	run_until(fired[1]);
	assert_true(net_now_us() - start >= 9000);
	assert_memory_equal(fired, ((struct net_timer *[]){ &early, &late, NULL }), sizeof(fired));
}

static unsigned int busy_rounds, armings, disarmings;

static enum net_activity count_down(UNUSED struct net_poller *poller)
{
	if (!busy_rounds)
		return NET_IDLE;
	assert_int_equal(armings, 0);
	busy_rounds--;
	return NET_BUSY;
}

static bool arm(UNUSED struct net_poller *poller)
{
	return ++armings;
}

static void disarm(UNUSED struct net_poller *poller)
{
	assert_int_equal(++disarmings, armings);
}

static void the_loop_sleeps_only_once_its_pollers_are_idle(UNUSED void **state)
{
	static struct net_poller poller = { count_down, NET_NO_DOORBELL, arm, disarm, NULL };

	busy_rounds = 1000;
	assert_int_equal(net_poller_add(&poller), 0);
	run_until(disarmings);
	assert_int_equal(busy_rounds, 0);
}

static void addresses_are_read_and_written(UNUSED void **state)
{
	static const char *const good[][2] = {
		{ "10.0.2.2", "10.0.2.2:9" }, { "10.0.2.2:65535", "10.0.2.2:65535" },
		{ "FEC0::2", "[fec0::2]:9" }, { "[fec0::2]:80", "[fec0::2]:80" },
		{ "[::]", "[::]:9" },
	};
	static const char *const bad[] = { "",	   "10.0.2",	  "10.0.2.2:", "10.0.2.2:65536",
					   "[::1", "10.0.2.2:-1", "[::1]80",   "10.0.2.2:8x" };
	char text[NET_ADDRESS_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct net_address address = { .port = 9 };

		assert_int_equal(net_address_parse(&address, good[i][0]), 0);
		assert_string_equal(net_address_format(&address, text), good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(net_address_parse(&(struct net_address){}, bad[i]), -EINVAL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(streams_flow_both_ways_and_end),
		TEST(close_delivers_what_is_queued),
		TEST(a_paused_reader_holds_up_the_writer),
		TEST(the_end_waits_for_a_paused_reader),
		TEST(abort_resets_the_peer),
		TEST(a_closed_port_refuses),
		TEST(one_connection_too_many_is_reset),
		TEST(datagrams_are_answered_and_can_be_held),
		TEST(timers_fire_in_order_unless_stopped),
		TEST(the_loop_sleeps_only_once_its_pollers_are_idle),
		TEST(addresses_are_read_and_written),
	};

	setenv("CLOISTER_NIC_ADDRESS", "10.0.0.1/24", true);
	if (net_open(&(struct net_options){ .max_connections = LIMIT }))
		return EXIT_FAILURE;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
