// SPDX-License-Identifier: BSD-2-Clause
/*
 * The way out, and its checksums. An IPv4 packet takes the short way if lwIP has lately sent one
 * to the same destination: that frame's Ethernet header is remembered.
 */
#include <lwip/etharp.h>
#include <lwip/inet_chksum.h>
#include <lwip/nd6.h>
#include <lwip/prot/tcp.h>

#include "stack.h"

#define NEXT_HOP_BITS 10
#define GOLDEN_RATIO  0x9e3779b1U /* Fibonacci hashing */
#define CHECKSUM_BITS 16

static struct next_hop {
	struct eth_hdr header;
	in_addr_t destination;
	uint64_t generation;
} next_hops[1 << NEXT_HOP_BITS];

static uint64_t generation = 1;

static struct next_hop *next_hop_of(in_addr_t destination)
{
	return &next_hops[destination * GOLDEN_RATIO >> (32 - NEXT_HOP_BITS)];
}

void output_forget_next_hops(void)
{
	generation++;
}

bool output_address(struct ipv4_frame *frame, in_addr_t destination)
{
	const struct next_hop *hop = next_hop_of(destination);

	if (hop->destination != destination || hop->generation != generation)
		return false;
	frame->ethernet = hop->header;
	return true;
}

static uint16_t fold(uint64_t sum)
{
	uint32_t high = sum >> 32, half;

	half = __builtin_add_overflow((uint32_t)sum, high, &half) + half;
	return (half + (half << CHECKSUM_BITS | half >> CHECKSUM_BITS)) >> CHECKSUM_BITS;
}

/* Returns what is left for the NIC. @addresses is the sum of the pseudo-header's two. */
static inline unsigned int checksum_transport(uint8_t *header, uint8_t protocol, size_t length,
					      uint64_t addresses)
{
	bool tcp = protocol == IP_PROTO_TCP;
	unsigned int kind = tcp ? CHECKSUM_TCP : CHECKSUM_UDP;
	uint8_t *field = header + (tcp ? offsetof(struct tcp_hdr, chksum)
				       : offsetof(struct udp_hdr, chksum));
	uint16_t sum = fold(addresses + lwip_htonl(length + protocol));

	memcpy(field, &sum, sizeof(sum));
	if (likely(device.checksums & kind))
		return kind;
	sum = inet_chksum(header, length);
	if (!sum && !tcp)
		sum = UINT16_MAX; /* zero would mean none: RFC 768 */
	memcpy(field, &sum, sizeof(sum));
	return 0;
}

static inline unsigned int checksum_ipv4(struct ipv4_frame *frame, uint8_t protocol, size_t length)
{
	frame->ip._chksum = 0;
	if (unlikely(!(device.checksums & CHECKSUM_IPV4)))
		frame->ip._chksum = inet_chksum(&frame->ip, IP_HLEN);
	return (device.checksums & CHECKSUM_IPV4) |
	       checksum_transport(frame->payload, protocol, length,
				  (uint64_t)frame->ip.src.addr + frame->ip.dest.addr);
}

static unsigned int checksum_tcp_ipv6(struct ip6_hdr *ip)
{
	uint64_t addresses = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ip->src.addr); i++)
		addresses += (uint64_t)ip->src.addr[i] + ip->dest.addr[i];
	return checksum_transport((uint8_t *)(ip + 1), IP_PROTO_TCP, IP6H_PLEN(ip), addresses);
}

void output_ipv4(struct packet *packet, struct ipv4_frame *frame, in_addr_t destination,
		 uint8_t protocol, size_t length)
{
	static uint16_t identification;

	frame->ip._v_hl = IPV4_NO_OPTIONS;
	frame->ip._tos = 0;
	frame->ip._len = lwip_htons(IP_HLEN + length);
	frame->ip._id = lwip_htons(identification++);
	frame->ip._offset = 0;
	frame->ip._ttl = IP_DEFAULT_TTL;
	frame->ip._proto = protocol;
	frame->ip.src.addr = own_ipv4();
	frame->ip.dest.addr = destination;
	device_send(packet, frame, sizeof(*frame) + length, checksum_ipv4(frame, protocol, length),
		    true);
}

/* Gives a reference to a packet that holds @pbuf's bytes at *@bytes: its own, or else a copy. */
static struct packet *packet_with(struct pbuf *pbuf, uint8_t **bytes)
{
	struct packet *packet = pbuf->next ? NULL : packet_of(pbuf);

	if (likely(packet)) {
		device_share(packet);
		*bytes = pbuf->payload;
		return packet;
	}
	packet = pbuf->tot_len <= PACKET_ROOM ? device_allocate() : NULL;
	if (packet) {
		*bytes = packet_data(packet);
		pbuf_copy_partial(pbuf, *bytes, pbuf->tot_len, 0);
	}
	return packet;
}

err_t output_tcp_ipv4(struct pbuf *pbuf, const ip4_addr_t *source, const ip4_addr_t *destination,
		      uint8_t ttl, uint8_t tos, uint8_t protocol, struct netif *netif)
{
	uint8_t *bytes;
	struct packet *packet = source->addr == own_ipv4() ? packet_with(pbuf, &bytes) : NULL;

	if (likely(packet)) {
		struct ipv4_frame *frame = (struct ipv4_frame *)bytes - 1;

		if (likely(output_address(frame, destination->addr))) {
			output_ipv4(packet, frame, destination->addr, IP_PROTO_TCP, pbuf->tot_len);
			return ERR_OK;
		}
		device_release(packet);
	}
	return ip4_output_if(pbuf, source, destination, ttl, tos, protocol, netif);
}

err_t output_tcp_ipv6(struct pbuf *pbuf, const ip6_addr_t *source, const ip6_addr_t *destination,
		      uint8_t hops, uint8_t class, uint8_t protocol, struct netif *netif)
{
	struct tcp_hdr *tcp = pbuf->payload;

	/* Once it is in fragments, output_frame() can no longer add the checksum. */
	if (pbuf->tot_len + IP6_HLEN > nd6_get_destination_mtu(destination, netif))
		tcp->chksum = ip6_chksum_pseudo(pbuf, protocol, pbuf->tot_len, source, destination);
	return ip6_output_if(pbuf, source, destination, hops, class, protocol, netif);
}

/* Marks a packet that the program routes, whose checksums are its own affair. */
#define PBUF_FLAG_ROUTED PBUF_FLAG_MCASTLOOP

err_t output_frame(UNUSED struct netif *netif, struct pbuf *pbuf)
{
	uint8_t *bytes;
	struct packet *packet = packet_with(pbuf, &bytes);
	struct ipv4_frame *frame;
	unsigned int checksums = 0;
	bool ipv4;

	if (!packet)
		return ERR_MEM;
	frame = (struct ipv4_frame *)bytes;
	ipv4 = frame->ethernet.type == PP_HTONS(ETHTYPE_IP);
	if (ipv4) {
		*next_hop_of(frame->ip.dest.addr) =
			(struct next_hop){ frame->ethernet, frame->ip.dest.addr, generation };
		if (frame->ip._proto == IP_PROTO_TCP && !(pbuf->flags & PBUF_FLAG_ROUTED))
			checksums =
				checksum_ipv4(frame, IP_PROTO_TCP, pbuf->tot_len - sizeof(*frame));
	} else if (frame->ethernet.type == PP_HTONS(ETHTYPE_IPV6)) {
		struct ip6_hdr *ip = (struct ip6_hdr *)(bytes + SIZEOF_ETH_HDR);

		if (IP6H_NEXTH(ip) == IP_PROTO_TCP)
			checksums = checksum_tcp_ipv6(ip);
	}
	device_send(packet, bytes, pbuf->tot_len, checksums, ipv4);
	return ERR_OK;
}

const uint8_t *net_raw_mac(void)
{
	return device.mac;
}

in_addr_t net_raw_ipv4(void)
{
	return own_ipv4();
}

int net_raw_send(const void *frame, size_t length)
{
	struct packet *packet;

	if (length < SIZEOF_ETH_HDR || length > SIZEOF_ETH_HDR + DEVICE_MTU)
		return -EMSGSIZE;
	packet = device_allocate();
	if (!packet)
		return -EAGAIN;
	device_send(packet, memcpy(packet_data(packet), frame, length), length, 0, false);
	return 0;
}

void net_raw_forward(struct net_buffer *frame)
{
	struct packet *packet = container_of(frame, struct packet, buffer.public);

	device_share(packet);
	device_send(packet, frame->data, frame->length, 0, false);
}

void net_raw_route(struct net_buffer *frame)
{
	struct ipv4_frame *headers = (struct ipv4_frame *)frame->data;
	struct pbuf *copy;
	ip4_addr_t destination;

	if (frame->length < sizeof(*headers))
		return;
	destination.addr = headers->ip.dest.addr;
	if (likely(output_address(headers, destination.addr))) {
		net_raw_forward(frame);
		return;
	}
	copy = pbuf_alloc(PBUF_LINK, frame->length - SIZEOF_ETH_HDR, PBUF_RAM);
	if (!copy)
		return;
	copy->flags |= PBUF_FLAG_ROUTED;
	pbuf_take(copy, &headers->ip, copy->tot_len);
	etharp_output(&interface, copy, &destination);
	pbuf_free(copy);
}
