// SPDX-License-Identifier: BSD-2-Clause
/* The stack on a bad wire, at scale and under abuse. Each test must give back every packet. */
#include <stdlib.h>

#include "../stack/connection.h"
#include "peers.h"
#include "wire.h"

#define IPV4_PEER   "10.0.0.2"
#define IPV6_PEER   "fd00::2"
#define MANY	    10000
#define SEEDS	    12
#define SETTLING_MS (2 * LINGER_MS)
#define MINUTES_MS  60000

static uint8_t captured[PACKET_ROOM];
static size_t captured_length;

static struct tcp_hdr *tcp_header_in(uint8_t *bytes)
{
	struct ipv4_frame *frame = (struct ipv4_frame *)bytes;

	if (frame->ethernet.type != htons(ETHTYPE_IP) || frame->ip._proto != IP_PROTO_TCP)
		return NULL;
	return (struct tcp_hdr *)frame->payload;
}

static int settle(UNUSED void **state)
{
	wire = (struct wire){ .packets_in_use = wire.packets_in_use };
	wire_offload(true);
	peers_stop();
	run_for_ms(SETTLING_MS);
	return wire.packets_in_use || half_open.count || lingering.count;
}

static bool all_finished(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(clients[i].error | servers[i].error, 0);
		if (!clients[i].finished || !servers[i].finished)
			return false;
	}
	return true;
}

static void exchange(size_t count, size_t bytes)
{
	server_template = (struct peer){ .to_send = bytes, .shut_down_when_sent = true };
	for (size_t i = 0; i < count; i++) {
		clients[i] = server_template;
		peer_connect(&clients[i]);
	}
	run_until(all_finished(count));
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(clients[i].received, bytes);
		assert_int_equal(servers[i].received, bytes);
	}
}

static void streams_survive_a_bad_wire(UNUSED void **state)
{
	static const char *const ips[] = { IPV4_PEER, IPV6_PEER, "192.0.2.7", "2001:db8::7" };

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		if (seed)
			assert_int_equal(settle(NULL), 0);
		wire_seed(seed);
		srandom(seed);
		wire = (struct wire){
			.lose = 1 + seed % 5, .repeat = 2, .damage = 2, .jitter_us = 300
		};
		wire_offload(seed % 3);
		peers_start(ips[seed % ARRAY_SIZE(ips)], 4);
		exchange(4, 200 * KIB);
	}
}

static void a_clean_wire_needs_no_timer(UNUSED void **state)
{
	peers_start(IPV4_PEER, 1);
	peer_connect(clients);
	run_until(servers->opened);
	wire.frames = 0;
	for (size_t i = 1; i <= 1000; i++) {
		peer_send(clients, 1);
		run_until(servers->received == i);
		peer_send(servers, 1);
		run_until(clients->received == i);
	}
	/* Each reply carries the ACK, unless a tick falls between. */
	assert_in_range(wire.frames, 2000, 2100);
}

static void connect_many(void)
{
	for (size_t i = 0; i < MANY; i++) {
		peer_connect(&clients[i]);
		if (i % DEVICE_BATCH == 0)
			run_until(accepted > i);
	}
	run_until(accepted == MANY);
}

static void more_replies_than_packets_all_arrive(UNUSED void **state)
{
	peers_start(IPV4_PEER, MANY);
	connect_many();
	for (size_t i = 0; i < MANY; i++)
		peer_send(&servers[i], 2 * KIB);
	assert_true(packets_are_short());
	for (size_t i = 0; i < MANY; i++)
		run_until(clients[i].received == 2 * KIB);
}

static void peers_that_never_read_tie_up_no_packet(UNUSED void **state)
{
	const size_t count = 50;

	peers_start(IPV4_PEER, count);
	server_template.to_send = 1024 * KIB;
	for (size_t i = 0; i < count; i++) {
		clients[i].pause_at_once = true;
		peer_connect(&clients[i]);
	}
	run_for_ms(20 * MINUTES_MS);
	run_until(!wire.packets_in_use);
	for (size_t i = 0; i < count; i++) {
		assert_in_range(servers[i].sent, TCP_WND / 2, TCP_WND + 2 * TCP_MSS);
		peer_resume(&clients[i]);
	}
	for (size_t i = 0; i < count; i++)
		run_until(clients[i].received == server_template.to_send);
}

static void a_vanished_peer_times_out(UNUSED void **state)
{
	peers_start(IPV4_PEER, 2);
	peer_connect(clients);
	run_for_ms(30 * MINUTES_MS);
	assert_true(clients->connection && servers->connection);

	wire.lose = 100;
	peer_send(clients, 1);
	peer_connect(&clients[1]);
	run_for_ms(10 * MINUTES_MS);
	assert_int_equal(clients[0].error, ETIMEDOUT);
	assert_int_equal(clients[1].error, ETIMEDOUT);
	assert_int_equal(servers[0].error, ETIMEDOUT); /* by keep-alive */
}

static bool capture_syn(uint8_t *frame, size_t length)
{
	struct tcp_hdr *header = tcp_header_in(frame);

	if (header && TCPH_FLAGS(header) == TCP_SYN)
		memcpy(captured, frame, captured_length = length);
	return header;
}

/* Leaves in `captured` a SYN as the peer would send it. */
static struct tcp_hdr *make_syn(void)
{
	struct ipv4_frame *frame = (struct ipv4_frame *)captured;

	captured_length = 0;
	wire.spy = capture_syn;
	peer_connect(clients);
	run_until(captured_length);
	net_abort(clients->connection);
	*clients = (struct peer){};
	frame->ip.src = frame->ip.dest;
	frame->ip.dest.addr = own_ipv4();
	return tcp_header_in(captured);
}

static void a_syn_flood_is_bounded_and_keeps_nobody_out(UNUSED void **state)
{
	struct tcp_hdr *syn;

	peers_start(IPV4_PEER, 1);
	syn = make_syn();
	((struct ipv4_frame *)captured)->ip.src.addr += htonl(1);
	for (unsigned int port = 1; port <= 2 * half_open.limit; port++) {
		syn->src = htons(port);
		wire_seal(captured, captured_length);
		wire_inject(captured, captured_length);
	}
	run_for_ms(10);
	assert_int_equal(half_open.count, half_open.limit);
	wire.spy = NULL;
	exchange(1, KIB);
}

static void sequence_numbers_do_not_follow_each_other(UNUSED void **state)
{
	const unsigned int count = 64;
	unsigned int close_ones = 0;
	uint32_t last = 0;

	peers_start(IPV4_PEER, 1);
	for (unsigned int i = 0; i < count; i++) {
		uint32_t number = ntohl(make_syn()->seqno);

		close_ones += number - last < UINT32_MAX / 256;
		last = number;
	}
	assert_true(close_ones < count / 4);
}

static void closed_connections_are_bounded(UNUSED void **state)
{
	peers_start(IPV4_PEER, MANY);
	server_template.close_when_sent = true;
	connect_many();
	assert_int_equal(lingering.count, lingering.limit);
	for (size_t i = 0; i < MANY; i++)
		if (clients[i].connection)
			peer_close(&clients[i]);
	run_until(!lingering.count);
}

static void note_length(UNUSED struct net_udp *udp, struct net_buffer *datagram,
			UNUSED const struct net_address *sender, void *length)
{
	for (size_t i = 0; i < datagram->length; i++)
		assert_int_equal(datagram->data[i], (uint8_t)(i / 3));
	*(size_t *)length = datagram->length;
}

static void datagrams_of_every_size_arrive(UNUSED void **state)
{
	static const size_t lengths[] = { 1, 0, 1452, 1453, 1472, 1473, 9000, 65000 };
	static uint8_t bytes[UINT16_MAX + 1];
	size_t length = SIZE_MAX;
	struct net_udp *udp =
		net_udp_open(&(struct net_address){ .port = TEST_PORT }, note_length, &length);

	peers_start(IPV4_PEER, 1);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i / 3;
	for (size_t i = 0; i < 4 * ARRAY_SIZE(lengths); i++) {
		size_t variant = i / ARRAY_SIZE(lengths), wanted = lengths[i % ARRAY_SIZE(lengths)];
		struct net_address to = { .port = TEST_PORT };

		wire_offload(variant % 2);
		net_address_parse(&to, variant / 2 ? IPV6_PEER : IPV4_PEER);
		assert_int_equal(net_udp_send(udp, &to, bytes, wanted), 0);
		run_until(length == wanted);
		assert_int_equal(net_udp_send(udp, &to, bytes, sizeof(bytes)), -EMSGSIZE);
	}
	net_udp_close(udp);
}

/* Beside each frame, sends us a copy with some header bytes changed and its checksums made right.
 */
static bool inject_mutant(uint8_t *frame, size_t length)
{
	const size_t header_bytes = 96;
	static unsigned int left = 100000;
	struct ipv4_frame *mutant = memcpy(captured, frame, length);

	if (!left)
		return false;
	left--;
	if (mutant->ethernet.type == htons(ETHTYPE_IP)) {
		mutant->ip.src = mutant->ip.dest;
		mutant->ip.dest.addr = own_ipv4();
	} else if (mutant->ethernet.type == htons(ETHTYPE_IPV6)) {
		struct ip6_hdr *ip = (struct ip6_hdr *)&mutant->ip;
		ip6_addr_p_t source = ip->src;

		ip->src = ip->dest;
		ip->dest = source;
	}
	for (unsigned int changes = 1 + wire_random() % 3; changes; changes--)
		captured[wire_random() % LWIP_MIN(length, header_bytes)] = wire_random();
	length = wire_random() % 8 ? length : wire_random() % length;
	wire_seal(captured, length);
	wire_inject(captured, length);
	return false;
}

static void ignore(UNUSED struct net_udp *udp, UNUSED struct net_buffer *datagram,
		   UNUSED const struct net_address *sender, UNUSED void *context)
{
}

static void malformed_packets_do_no_harm(UNUSED void **state)
{
	static const uint8_t bytes[2000];
	const size_t count = 200;
	struct net_udp *udp =
		net_udp_open(&(struct net_address){ .port = TEST_PORT }, ignore, NULL);

	wire_seed(1);
	check_streams = false;
	peers_start(IPV4_PEER, 4 * count);
	wire.spy = inject_mutant;
	server_template = (struct peer){ .to_send = 30 * KIB, .close_when_sent = true };
	for (size_t i = 0; i < count; i++) {
		net_address_parse(&server_address, i % 2 ? IPV4_PEER : IPV6_PEER);
		clients[i] = (struct peer){ .to_send = 30 * KIB, .shut_down_when_sent = true };
		peer_connect(&clients[i]);
		for (int j = 0; j < 20; j++)
			net_udp_send(udp, &(struct net_address){ server_address.ip, TEST_PORT },
				     bytes, wire_random() % sizeof(bytes));
		run_for_ms(10);
	}
	net_udp_close(udp);
	settle(NULL);
	run_for_ms(10 * MINUTES_MS); /* until any forged ARP entry has aged */
	check_streams = true;
	peers_start(IPV4_PEER, 1);
	exchange(1, 100 * KIB);
}

#define TEST(name) cmocka_unit_test_teardown(name, settle)

/* The key is the bytes 0 to 15, and so are the messages, as in the reference implementation. */
static void siphash_gives_the_published_values(UNUSED void **state)
{
	const uint64_t counting[] = { 0x0706050403020100, 0x0f0e0d0c0b0a0908 };

	assert_int_equal(siphash_2_4(counting, counting, 0), 0x726fdb47dd0e0e31);
	assert_int_equal(siphash_2_4(counting, counting, 1), 0x93f5f5799a932462);
	assert_int_equal(siphash_2_4(counting, counting, 2), 0x3f2acc7f57c29bdb);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(siphash_gives_the_published_values),
		TEST(streams_survive_a_bad_wire),
		TEST(a_clean_wire_needs_no_timer),
		TEST(more_replies_than_packets_all_arrive),
		TEST(peers_that_never_read_tie_up_no_packet),
		TEST(a_vanished_peer_times_out),
		TEST(a_syn_flood_is_bounded_and_keeps_nobody_out),
		TEST(sequence_numbers_do_not_follow_each_other),
		TEST(closed_connections_are_bounded),
		TEST(datagrams_of_every_size_arrive),
		TEST(malformed_packets_do_no_harm),
	};

	setenv("CLOISTER_NIC_ADDRESS", "10.0.0.1/24, FD00::1/64", true);
	setenv("CLOISTER_NIC_GATEWAY", "10.0.0.254,fd00::fe", true);
	patience_s = 3600;
	if (net_open(&(struct net_options){ .max_connections = 2 * MANY }))
		return EXIT_FAILURE;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
