// SPDX-License-Identifier: GPL-2.0-only
/* Root's filter and meter for a cell's link, on frames made here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <cmocka.h>

#include "../link/filter.h"

#define CELL	 20 /* the last bytes of addresses in 10.0.2.0/24 */
#define FRIEND	 9
#define STRANGER 99
#define ACK	 0x10
#define PAYLOAD	 (ETH_HLEN + IPV4_HEADER)

#define TEST(name) static void name(void **state __attribute__((unused)))

static struct cloister_rules rules = {
	.rule_count = 3,
	.rules = { { { { 10, 0, 2, 8 }, IPV4_SIZE, 30 }, IPPROTO_TCP, false, 80, 81 },
		   { .protocol = IPPROTO_UDP, .outgoing = true, .first_port = 53, .last_port = 53 },
		   { { { 0xfd }, IPV6_SIZE, 8 }, IPPROTO_TCP, true, 22, 22 } },
	.address_count = 2,
	.addresses = { { { 10, 0, 2, CELL }, IPV4_SIZE, 0 },
		       { { 0xfd, [15] = CELL }, IPV6_SIZE, 0 } },
	.mac = { 2, 0, 0, 0, 0, CELL },
};

struct frame {
	uint8_t bytes[FILTER_SIGHT];
};

static struct frame ipv4(uint8_t protocol, uint8_t from, uint8_t from_port, uint8_t to,
			 uint8_t to_port, uint8_t flags)
{
	// clang-format off
	return (struct frame){ { [6] = 2, [11] = from, 8, 0,
				 0x45, 0, 0, 40, [23] = protocol, [26] = 10, 0, 2, from, 10, 0, 2, to,
				 0, from_port, 0, to_port, [PAYLOAD + TCP_FLAGS_AT] = flags } };
	// clang-format on
}

static bool sent(struct frame frame)
{
	return filter_passes(&rules, &(struct sighting){ frame.bytes, true, 0 });
}

static bool received(struct frame frame)
{
	return filter_passes(&rules, &(struct sighting){ frame.bytes, false, 0 });
}

static struct frame with(struct frame frame, unsigned int at, uint8_t byte)
{
	frame.bytes[at] = byte;
	return frame;
}

TEST(a_conversation_passes_if_the_right_side_starts_it)
{
	assert_true(received(ipv4(IPPROTO_TCP, FRIEND, 200, CELL, 81, TCP_SYN)));
	assert_true(sent(ipv4(IPPROTO_TCP, CELL, 81, FRIEND, 200, TCP_SYN_ACK)));
	assert_false(sent(ipv4(IPPROTO_TCP, CELL, 81, FRIEND, 200, TCP_SYN)));
	assert_false(received(ipv4(IPPROTO_TCP, FRIEND, 80, CELL, 82, TCP_SYN)));
	assert_false(received(ipv4(IPPROTO_TCP, STRANGER, 200, CELL, 80, TCP_SYN)));
	assert_false(received(ipv4(IPPROTO_UDP, FRIEND, 200, CELL, 80, 0)));
	assert_true(sent(ipv4(IPPROTO_UDP, CELL, 200, STRANGER, 53, 0)));
	assert_true(received(ipv4(IPPROTO_UDP, STRANGER, 53, CELL, 200, 0)));
	assert_false(sent(ipv4(IPPROTO_UDP, CELL, 53, STRANGER, 54, 0)));
	assert_false(sent(ipv4(IPPROTO_ICMP, CELL, 0, FRIEND, 0, 0)));
	assert_true(received(
		with(ipv4(IPPROTO_ICMP, STRANGER, 0, CELL, 0, 0), PAYLOAD, ICMP_UNREACHABLE)));
}

TEST(a_cell_sends_only_as_itself)
{
	const struct frame good = ipv4(IPPROTO_UDP, CELL, 200, FRIEND, 53, 0);
	const struct frame arp = { { [6] = 2,
				     [11] = CELL,
				     8,
				     6,
				     0,
				     1,
				     8,
				     0,
				     6,
				     4,
				     0,
				     2,
				     2,
				     [27] = CELL,
				     10,
				     0,
				     2,
				     CELL } };

	assert_false(sent(with(good, 11, FRIEND)));
	assert_false(sent(with(good, 29, FRIEND)));
	assert_true(sent(arp));
	assert_false(sent(with(arp, 27, FRIEND)));
	assert_false(sent(with(arp, 31, FRIEND)));
}

TEST(nothing_hides_behind_tags_options_fragments_or_offloads)
{
	const struct frame good = ipv4(IPPROTO_TCP, CELL, 80, FRIEND, 200, ACK);

	assert_true(sent(good));
	assert_false(sent(with(good, 12, 0x81))); /* a VLAN */
	assert_false(sent(with(good, 14, 0x46))); /* the ports are further on */
	assert_false(sent(with(good, 17, 28)));	  /* the flags are in the next fragment */
	assert_false(sent(with(good, 21, 1)));	  /* which this is */
	assert_true(sent(with(good, 21, 185)));
	assert_true(filter_passes(
		&rules, &(struct sighting){ good.bytes, true, PAYLOAD + TCP_CHECKSUM_AT }));
	assert_false(filter_passes(&rules,
				   &(struct sighting){ good.bytes, true, PAYLOAD + TCP_FLAGS_AT }));
}

TEST(ipv6_is_judged_alike)
{
	const struct frame ssh = { { [6] = 2,
				     [11] = CELL,
				     0x86,
				     0xdd,
				     0x60,
				     [20] = IPPROTO_TCP,
				     [22] = 0xfd,
				     [37] = CELL,
				     0xfd,
				     [57] = 22 } };

	assert_true(sent(ssh));
	assert_false(sent(with(ssh, 37, FRIEND)));
	assert_false(sent(with(ssh, 38, 0xfc)));
	assert_false(sent(with(ssh, 20, IPPROTO_DSTOPTS)));
	assert_true(sent(with(with(ssh, 20, IPPROTO_ICMPV6), 54, ICMP6_SOLICIT_NEIGHBOUR)));
	assert_false(sent(with(with(ssh, 20, IPPROTO_ICMPV6), 54, ICMP6_SOLICIT_ROUTER + 1)));
}

TEST(whatever_passes_has_the_cells_source)
{
	unsigned int passed = 0;

	for (unsigned int round = 0; round < 200000; round++) {
		struct frame frame = ipv4(IPPROTO_UDP, CELL, 200, FRIEND, 53, 0);

		for (unsigned int i = 0; i < 3; i++)
			frame.bytes[random() % 48] = random();
		if (sent(frame)) {
			assert_memory_equal(&frame.bytes[ETH_ALEN], rules.mac, ETH_ALEN);
			assert_memory_equal(&frame.bytes[26], rules.addresses[0].bytes, IPV4_SIZE);
			passed++;
		}
	}
	assert_true(passed > 1000);
}

TEST(the_meter_keeps_to_the_rate_however_frames_come)
{
	const uint64_t second = 1000000000, tick = second / 250, rate = 100;
	uint64_t paid_until = 0, bytes = 0;

	for (uint64_t now = second; now < 11 * second; now += tick * (1 + random() % 3)) {
		while (paid_until <= now) {
			uint64_t size = random() % 2 ? ETH_ZLEN : 1 + random() % UINT16_MAX;

			meter_charge(&paid_until, now, size, rate);
			bytes += size;
		}
	}
	assert_in_range(bytes * 8 / 10, rate * 990000, rate * 1010000);
}

TEST(a_large_frame_costs_what_its_segments_would)
{
	const struct frame tcp = ipv4(IPPROTO_TCP, CELL, 80, FRIEND, 200, ACK);
	const struct frame plain = with(tcp, PAYLOAD + TCP_SIZE_AT, 0x50);
	const struct frame options =
		with(with(with(tcp, 14, 0x4f), 17, 200), ETH_HLEN + 60 + TCP_SIZE_AT, 0xf0);
	struct frame tagged = { { [12] = 0x81 } };

	memcpy(tagged.bytes + 16, plain.bytes + 12, FILTER_SIGHT - 16);
	assert_int_equal(segmented_size(plain.bytes, 54 + 14600, 1460), 10 * 1514);
	assert_int_equal(segmented_size(plain.bytes, 54 + 14601, 1460), 10 * 1514 + ETH_ZLEN);
	assert_int_equal(segmented_size(tagged.bytes, 58 + 14600, 1460), 10 * 1518);
	assert_int_equal(segmented_size(plain.bytes, 54 + 1000, 1), 1000 * ETH_ZLEN);
	assert_int_equal(segmented_size(options.bytes, 134 + 1000, 1), 1000 * 135);
	assert_int_equal(segmented_size(options.bytes, 100, 1000), 100);
	assert_true(segmented_size(with(plain, 23, IPPROTO_IPIP).bytes, 1054, 1) >
		    1000 * ETH_FRAME_LEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_conversation_passes_if_the_right_side_starts_it),
		cmocka_unit_test(a_cell_sends_only_as_itself),
		cmocka_unit_test(nothing_hides_behind_tags_options_fragments_or_offloads),
		cmocka_unit_test(ipv6_is_judged_alike),
		cmocka_unit_test(whatever_passes_has_the_cells_source),
		cmocka_unit_test(the_meter_keeps_to_the_rate_however_frames_come),
		cmocka_unit_test(a_large_frame_costs_what_its_segments_would),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
