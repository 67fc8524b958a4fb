// SPDX-License-Identifier: GPL-2.0-only
/* Root's filter and meter, on any frame of an Ethernet link with any claim about its offloads. */
#include "protocols.h"
#include "../../../../driver/link/filter.h"

#define OWN	       20 /* the last byte of each of the cell's addresses */
#define SERVED_PORT    80
#define CALLED_PORT    22
#define IP_PROTOCOL_AT (ETH_HLEN + 9)

enum setting {
	SETTING_FROM_CELL = BIT(0),
	SETTING_DHCP = BIT(1),
};

static struct cloister_rules rules = {
	.rule_count = 4,
	.rules = { { { { 10, 0, 2, 8 }, IPV4_SIZE, 29 },
		     IPPROTO_TCP,
		     false,
		     SERVED_PORT,
		     SERVED_PORT },
		   { { { 0xfd }, IPV6_SIZE, 128 }, IPPROTO_UDP, true, 0, UINT16_MAX },
		   { { { 0 }, 0, 0 }, IPPROTO_TCP, true, CALLED_PORT, CALLED_PORT },
		   { { { 0 }, IPV4_SIZE, 0 }, IPPROTO_ICMP, true, 0, 0 } },
	.address_count = 2,
	.addresses = { { { 10, 0, 2, OWN }, IPV4_SIZE, 0 },
		       { { 0xfd, [15] = OWN }, IPV6_SIZE, 0 } },
	.mac = { 2, 0, 0, 0, 0, OWN },
};

/* As Linux would read it. */
static void check_passed_ipv4(const struct sighting *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN, *source = ip + 12;
	const uint8_t *tcp = ip + (ip[0] & 0xf) * sizeof(uint32_t);

	if (frame->from_cell && !rules.dhcp && memcmp(source, "\0\0\0", IPV4_SIZE) != 0)
		assert_memory_equal(source, rules.addresses[0].bytes, IPV4_SIZE);
	if (frame->bytes[IP_PROTOCOL_AT] == IPPROTO_TCP &&
	    !(big_endian_at(ip + 6) & IPV4_OFFSET_BITS) &&
	    (tcp[TCP_FLAGS_AT] & TCP_SYN_ACK) == TCP_SYN)
		assert_int_equal(big_endian_at(tcp + 2),
				 frame->from_cell ? CALLED_PORT : SERVED_PORT);
}

void frame_fuzz(void)
{
	uint8_t bytes[FILTER_SIGHT], settings = take_number(1);
	const struct sighting frame = { bytes, settings & SETTING_FROM_CELL, take_number(1) };
	uint32_t size = ETH_HLEN + take_number(sizeof(uint16_t));
	uint32_t segment_size = take_number(sizeof(uint16_t)) ?: 1;
	uint16_t checksum = take_number(sizeof(checksum));

	rules.dhcp = !!(settings & SETTING_DHCP);
	take_bytes(bytes, sizeof(bytes));
	assert_in_range(segmented_size(bytes, size, segment_size), MAX(size, ETH_ZLEN),
			(uint64_t)size * (ETH_FRAME_LEN + 1));
	if (!filter_passes(&rules, &frame))
		return;
	/* The cell chooses the sum as well as its place. */
	if (frame.from_cell && frame.checksum_at && frame.checksum_at < sizeof(bytes)) {
		memcpy(bytes + frame.checksum_at, &checksum,
		       MIN(sizeof(checksum), sizeof(bytes) - frame.checksum_at));
		assert_true(filter_passes(&rules, &frame));
	}
	if (frame.from_cell)
		assert_memory_equal(bytes + ETH_ALEN, rules.mac, ETH_ALEN);
	if (big_endian_at(bytes + ETH_HLEN - 2) == ETH_P_IP)
		check_passed_ipv4(&frame);
}

static void seed_frame(uint16_t type, uint8_t checksum_at, const uint8_t *packet, size_t size)
{
	SEED(PART_FRAME, SETTING_FROM_CELL, checksum_at, 0, 8, 100, 0, 0xff, 0xff);
	seed_put(ETH_ALEN, UINT64_MAX);
	seed_bytes(rules.mac, ETH_ALEN);
	SEED(type >> 8, type & UINT8_MAX);
	seed_bytes(packet, size);
	seed_end();
}

void frame_seeds(void)
{
	// clang-format off
	static const uint8_t syn[] = { 0x45, 0, 0, 40, [9] = IPPROTO_TCP, [12] = 10, 0, 2, OWN, 10, 0, 2, 9,
				       0, SERVED_PORT, 0, CALLED_PORT, [IPV4_HEADER + TCP_FLAGS_AT] = TCP_SYN };
	static const uint8_t solicit[] = { 0x60, [6] = IPPROTO_ICMPV6, [8] = 0xfd, [23] = OWN, 0xfd,
					   [IPV6_HEADER] = ICMP6_SOLICIT_NEIGHBOUR };
	static const uint8_t arp[] = { 0, 1, 8, 0, ETH_ALEN, IPV4_SIZE, 0, 1, 2, [13] = OWN, 10, 0, 2, OWN };
	static const uint8_t dhcp[] = { 0x45, [9] = IPPROTO_UDP, [21] = DHCP_CLIENT_PORT, 0, DHCP_SERVER_PORT };
	// clang-format on

	seed_frame(ETH_P_IP, ETH_HLEN + IPV4_HEADER + TCP_CHECKSUM_AT, syn, sizeof(syn));
	seed_frame(ETH_P_IP, ETH_HLEN + IPV4_HEADER + 2, syn, sizeof(syn)); /* over its port */
	seed_frame(ETH_P_IPV6, 0, solicit, sizeof(solicit));
	seed_frame(ETH_P_IP, 0, dhcp, sizeof(dhcp));
	seed_frame(ETH_P_ARP, 0, arp, sizeof(arp));
}
