/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges a frame by <cloister/link-rules.h>, and meters frames. It keeps no state of conversations,
 * uses nothing of Linux's, and also serves a cell's own stack. What it cannot read does not pass.
 */
#ifndef CLOISTER_LINK_FILTER_H
#define CLOISTER_LINK_FILTER_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <cloister/link-rules.h>

#define FILTER_SIGHT 96 /* bytes of a frame: the longest IPv4 header, and TCP's flags */

#define IPV4_SIZE		  4
#define IPV6_SIZE		  16
#define IPV4_HEADER		  20
#define IPV6_HEADER		  40
#define IPV4_OFFSET_BITS	  0x1fff
#define VLAN_TAG_SIZE		  4
#define TCP_SIZE_AT		  12
#define TCP_FLAGS_AT		  13
#define TCP_SYN_ACK		  0x12
#define TCP_SYN			  0x02
#define TCP_CHECKSUM_AT		  16
#define UDP_CHECKSUM_AT		  6
#define DHCP_SERVER_PORT	  67
#define DHCP_CLIENT_PORT	  68
#define ICMP_UNREACHABLE	  3
#define ICMP6_FIRST_REQUEST	  128 /* those below are errors */
#define ICMP6_SOLICIT_ROUTER	  133
#define ICMP6_SOLICIT_NEIGHBOUR	  135
#define ICMP6_ADVERTISE_NEIGHBOUR 136

struct sighting {
	const uint8_t *bytes; /* FILTER_SIGHT of them, with zeroes after a shorter frame */
	bool from_cell;
	/* Where a checksum has yet to be put, which may not be over what has been judged; or 0. */
	unsigned int checksum_at;
};

struct ip_packet {
	const uint8_t *source, *destination, *payload;
	uint8_t address_size, protocol;
	bool later_fragment; /* it has no ports, and is useless without the first */
};

static inline uint16_t big_endian_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static inline bool network_holds(const struct cloister_network *network, const uint8_t *address,
				 unsigned int size, unsigned int prefix)
{
	unsigned int whole = prefix / 8;

	return network->size == size && !__builtin_memcmp(network->bytes, address, whole) &&
	       (whole == size || !((network->bytes[whole] ^ address[whole]) >> (8 - prefix % 8)));
}

/* A host with no address yet sends as none, and IPv6's link-local addresses reach only root. */
static inline bool is_cells_address(const struct cloister_rules *rules, const uint8_t *address,
				    unsigned int size)
{
	static const uint8_t none[IPV6_SIZE], link_local[] = { 0xfe, 0x80 };

	for (unsigned int i = 0; i < rules->address_count; i++)
		if (network_holds(&rules->addresses[i], address, size, 8 * size))
			return true;
	return !__builtin_memcmp(address, none, size) ||
	       (size == IPV4_SIZE ? rules->dhcp
				  : !__builtin_memcmp(address, link_local, sizeof(link_local)));
}

/* RFC 826, for Ethernet and IPv4. */
static inline bool arp_is_honest(const struct cloister_rules *rules, const uint8_t *arp)
{
	static const uint8_t start[] = { 0, 1, ETH_P_IP >> 8, 0, ETH_ALEN, IPV4_SIZE, 0 };
	const uint8_t *sender = arp + sizeof(start) + 1;

	return !__builtin_memcmp(arp, start, sizeof(start)) &&
	       !__builtin_memcmp(sender, rules->mac, ETH_ALEN) &&
	       is_cells_address(rules, sender + ETH_ALEN, IPV4_SIZE);
}

/* RFC 791, 3.1, and RFC 8200, 3. A fragment that could rewrite TCP's flags is RFC 1858's attack. */
static inline bool read_packet(const uint8_t *frame, struct ip_packet *packet)
{
	const uint8_t *ip = frame + ETH_HLEN;
	unsigned int header = (ip[0] & 0xf) * 4, offset = big_endian_at(ip + 6) & IPV4_OFFSET_BITS;

	if (big_endian_at(ip - 2) == ETH_P_IPV6) {
		*packet = (struct ip_packet){ ip + 8,	 ip + 24, ip + IPV6_HEADER,
					      IPV6_SIZE, ip[6],	  false };
		return true;
	}
	*packet = (struct ip_packet){ ip + 12, ip + 16, ip + header, IPV4_SIZE, ip[9], offset };
	return big_endian_at(ip - 2) == ETH_P_IP && header >= IPV4_HEADER &&
	       (packet->protocol != IPPROTO_TCP ||
		(offset ? offset > 1 : big_endian_at(ip + 2) > header + TCP_FLAGS_AT));
}

static inline bool has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
}

static inline bool rule_allows(const struct cloister_rule *rule, const struct ip_packet *packet,
			       bool from_cell)
{
	bool to_listener = from_cell == !!rule->outgoing;
	uint8_t protocol = packet->protocol == IPPROTO_ICMPV6 ? IPPROTO_ICMP : packet->protocol;
	uint16_t port = big_endian_at(packet->payload + (to_listener ? sizeof(port) : 0));

	if ((rule->protocol && rule->protocol != protocol) ||
	    (rule->others.size &&
	     !network_holds(&rule->others, from_cell ? packet->destination : packet->source,
			    packet->address_size, rule->others.prefix)))
		return false;
	if (!has_ports(protocol) || packet->later_fragment)
		return true;
	return port >= rule->first_port && port <= rule->last_port &&
	       (to_listener || protocol != IPPROTO_TCP ||
		(packet->payload[TCP_FLAGS_AT] & TCP_SYN_ACK) != TCP_SYN);
}

/* What IP needs whatever the rules: finding neighbours and an address, and hearing of errors. */
static inline bool is_upkeep(const struct cloister_rules *rules, const struct ip_packet *packet,
			     bool from_cell)
{
	uint8_t type = packet->payload[0];

	if (packet->protocol == IPPROTO_ICMPV6 && packet->address_size == IPV6_SIZE)
		return type == ICMP6_SOLICIT_ROUTER || type == ICMP6_SOLICIT_NEIGHBOUR ||
		       type == ICMP6_ADVERTISE_NEIGHBOUR ||
		       (!from_cell && type < ICMP6_FIRST_REQUEST);
	if (packet->protocol == IPPROTO_ICMP)
		return !from_cell && type == ICMP_UNREACHABLE;
	return rules->dhcp && packet->protocol == IPPROTO_UDP &&
	       big_endian_at(packet->payload) ==
		       (from_cell ? DHCP_CLIENT_PORT : DHCP_SERVER_PORT) &&
	       big_endian_at(packet->payload + 2) ==
		       (from_cell ? DHCP_SERVER_PORT : DHCP_CLIENT_PORT);
}

static inline bool is_honest(const struct cloister_rules *rules, const struct sighting *frame,
			     const struct ip_packet *packet)
{
	unsigned int checksum =
		packet->payload - frame->bytes +
		(packet->protocol == IPPROTO_TCP ? TCP_CHECKSUM_AT : UDP_CHECKSUM_AT);

	return (!frame->checksum_at || frame->checksum_at >= checksum) &&
	       is_cells_address(rules, packet->source, packet->address_size);
}

static inline bool filter_passes(const struct cloister_rules *rules, const struct sighting *frame)
{
	bool is_arp = big_endian_at(frame->bytes + ETH_HLEN - 2) == ETH_P_ARP;
	struct ip_packet packet;

	if (frame->from_cell && __builtin_memcmp(frame->bytes + ETH_ALEN, rules->mac, ETH_ALEN))
		return false;
	if (is_arp)
		return !frame->from_cell ||
		       (!frame->checksum_at && arp_is_honest(rules, frame->bytes + ETH_HLEN));
	if (!read_packet(frame->bytes, &packet) ||
	    (frame->from_cell && !is_honest(rules, frame, &packet)))
		return false;
	for (unsigned int i = 0; i < rules->rule_count; i++)
		if (rule_allows(&rules->rules[i], &packet, frame->from_cell))
			return true;
	return !rules->rule_count || is_upkeep(rules, &packet, frame->from_cell);
}

static inline bool filter_applies(const struct cloister_rules *rules, bool from_cell)
{
	return rules->rule_count || (from_cell && rules->address_count);
}

/* What each segment of a large frame has again. Headers that cannot be read count as a full frame.
 */
static inline unsigned int repeated_headers(const uint8_t *frame)
{
	unsigned int tag = big_endian_at(frame + ETH_HLEN - 2) == ETH_P_8021Q ? VLAN_TAG_SIZE : 0;
	struct ip_packet packet;

	if (!read_packet(frame + tag, &packet) || packet.protocol != IPPROTO_TCP)
		return ETH_FRAME_LEN;
	return packet.payload - frame + (packet.payload[TCP_SIZE_AT] >> 4) * 4;
}

/* As on a wire, so that neither tiny frames, tiny segments nor long headers come cheap. */
static inline uint64_t segmented_size(const uint8_t *frame, uint32_t size, uint32_t segment_size)
{
	uint64_t headers = repeated_headers(frame), full = headers + segment_size;
	uint64_t payload = size - (headers < ETH_FRAME_LEN && headers < size ? headers : 1);
	uint64_t further = (payload - 1) / segment_size, last = size - further * segment_size;

	return further * (full < ETH_ZLEN ? ETH_ZLEN : full) + (last < ETH_ZLEN ? ETH_ZLEN : last);
}

#define NS_PER_BYTE_AT_1_MBIT 8000

/* Charges for bytes at a rate in Mbit/s. `paid_until` is when more may pass, in nanoseconds. */
static inline void meter_charge(uint64_t *paid_until, uint64_t now, uint64_t bytes, uint32_t rate)
{
	cloister_meter_charge(paid_until, now, (bytes * NS_PER_BYTE_AT_1_MBIT + rate - 1) / rate);
}

#endif
