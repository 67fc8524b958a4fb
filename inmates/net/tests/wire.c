// SPDX-License-Identifier: BSD-2-Clause
/* The simulated NIC. Its checksums are worked out here, byte by byte, apart from the stack's. */
#include <assert.h>
#include <stdlib.h>

#include <lwip/netif.h>
#include <lwip/prot/etharp.h>
#include <lwip/prot/icmp6.h>
#include <lwip/prot/nd6.h>
#include <lwip/prot/tcp.h>

#include "../stack/stack.h"
#include "wire.h"

#define LATENCY_US 50
#define POLL_US	   10
#define PER_CENT   100
#define IP_START   SIZEOF_ETH_HDR

struct wire_packet {
	struct link link;
	uint64_t due_us;
	size_t length;
	unsigned int references;
	bool verified;
	struct packet packet;
};

/* Where things are in a frame. */
struct layout {
	size_t addresses, address_size, transport, length, checksum;
	uint8_t protocol;
};

struct wire wire;

static const uint8_t own_mac[NET_MAC_SIZE] = { 2, 0, 0, 0, 0, 1 };
static const uint8_t peer_mac[NET_MAC_SIZE] = { 2, 0, 0, 0, 0, 2 };
static struct link in_flight = EMPTY_LIST(in_flight);
static struct wire_packet *batch[DEVICE_BATCH];
static uint64_t clock_us = 1;
static unsigned short random_state[3];

void wire_seed(uint64_t seed)
{
	memcpy(random_state, &seed, sizeof(random_state));
}

uint32_t wire_random(void)
{
	return jrand48(random_state);
}

/* Stands in for the C library's, so that the stack's choices follow from the seed too. */
ssize_t getrandom(void *buffer, size_t length, UNUSED unsigned int flags)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)buffer)[i] = wire_random();
	return length;
}

static bool chance(unsigned int per_cent)
{
	return wire_random() % PER_CENT < per_cent;
}

void wire_offload(bool enabled)
{
	device.checksums = enabled ? CHECKSUM_IPV4 | CHECKSUM_TCP | CHECKSUM_UDP : 0;
}

static uint16_t word_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static uint32_t add_words(uint32_t sum, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum;
}

/* Does what a NIC does: sums the bytes, whatever the field holds, and stores the complement. */
static void store_checksum(uint8_t *field, uint32_t sum, const uint8_t *bytes, size_t length)
{
	sum = add_words(sum, bytes, length) % UINT16_MAX;
	sum = UINT16_MAX - sum;
	field[0] = sum >> 8;
	field[1] = sum;
}

/* Returns false unless it is IP. `checksum` is 0 unless it is a whole packet that has one. */
static bool lay_out(const uint8_t *frame, size_t length, struct layout *layout)
{
	const struct ip_hdr *ipv4 = (const void *)(frame + IP_START);
	const struct ip6_hdr *ipv6 = (const void *)ipv4;
	uint16_t type = word_at(frame + offsetof(struct eth_hdr, type));
	size_t field = 0;

	if (type == ETHTYPE_IP && length >= IP_START + IP_HLEN)
		*layout = (struct layout){ IP_START + offsetof(struct ip_hdr, src),
					   sizeof(ipv4->src),
					   IP_START + IP_HLEN,
					   (uint16_t)(ntohs(ipv4->_len) - IP_HLEN),
					   0,
					   ntohs(ipv4->_offset) & ~IP_DF ? 0 : ipv4->_proto };
	else if (type == ETHTYPE_IPV6 && length >= IP_START + IP6_HLEN)
		*layout = (struct layout){ IP_START + offsetof(struct ip6_hdr, src),
					   sizeof(ipv6->src),
					   IP_START + IP6_HLEN,
					   IP6H_PLEN(ipv6),
					   0,
					   ipv6->_nexth };
	else
		return false;
	if (layout->protocol == IP_PROTO_TCP)
		field = offsetof(struct tcp_hdr, chksum);
	else if (layout->protocol == IP_PROTO_UDP)
		field = offsetof(struct udp_hdr, chksum);
	else if (layout->protocol == IP6_NEXTH_ICMP6)
		field = offsetof(struct icmp6_hdr, chksum);
	if (field && field + 2 <= layout->length && layout->transport + layout->length <= length)
		layout->checksum = layout->transport + field;
	return true;
}

static bool seal(uint8_t *field, uint32_t sum, const uint8_t *bytes, size_t length)
{
	bool right = add_words(sum, bytes, length) % UINT16_MAX == 0;

	field[0] = field[1] = 0;
	store_checksum(field, sum, bytes, length);
	return right;
}

bool wire_seal(uint8_t *frame, size_t length)
{
	struct layout layout;
	bool right = true;

	if (length < IP_START || !lay_out(frame, length, &layout))
		return false;
	if (layout.transport == IP_START + IP_HLEN)
		right = seal(frame + IP_START + offsetof(struct ip_hdr, _chksum), 0,
			     frame + IP_START, IP_HLEN);
	return layout.checksum &&
	       seal(frame + layout.checksum,
		    add_words(layout.protocol + layout.length, frame + layout.addresses,
			      2 * layout.address_size),
		    frame + layout.transport, layout.length) &&
	       right;
}

static struct wire_packet *outer(struct packet *packet)
{
	return container_of(packet, struct wire_packet, packet);
}

static struct wire_packet *in_flight_at(struct link *link)
{
	return container_of(link, struct wire_packet, link);
}

static struct wire_packet *new_packet(void)
{
	struct wire_packet *packet = aligned_alloc(_Alignof(struct wire_packet),
						   sizeof(*packet) + PACKET_HEADROOM + PACKET_ROOM);

	assert(packet);
	packet->references = 1;
	link_init(&packet->link);
	return packet;
}

void wire_inject(const void *frame, size_t length)
{
	struct wire_packet *packet = new_packet();
	uint8_t *bytes = packet_data(&packet->packet), scratch[PACKET_ROOM];
	struct link *earlier = in_flight.previous;

	packet->length = length;
	packet->due_us = clock_us + LATENCY_US + wire_random() % (wire.jitter_us + 1);
	memcpy(bytes, frame, length);
	if (length > IP_START && chance(wire.damage))
		bytes[IP_START + wire_random() % (length - IP_START)] ^= 1 << wire_random() % 8;
	packet->verified = device.checksums && wire_seal(memcpy(scratch, bytes, length), length);
	while (earlier != &in_flight && in_flight_at(earlier)->due_us > packet->due_us)
		earlier = earlier->previous;
	link_append(earlier->next, &packet->link);
}

static void swap(void *first, void *second, size_t size)
{
	uint8_t saved[sizeof(struct in6_addr)];

	memcpy(saved, first, size);
	memcpy(first, second, size);
	memcpy(second, saved, size);
}

static bool answer_arp(struct etharp_hdr *arp)
{
	arp->opcode = htons(ARP_REPLY);
	swap(&arp->sipaddr, &arp->dipaddr, sizeof(arp->sipaddr));
	memcpy(&arp->shwaddr, peer_mac, NET_MAC_SIZE);
	memcpy(&arp->dhwaddr, own_mac, NET_MAC_SIZE);
	return memcmp(&arp->sipaddr, &arp->dipaddr, sizeof(arp->sipaddr)) != 0;
}

/* A solicitation and its advertisement are laid out alike: RFC 4861, 4.3 and 4.4. */
static bool answer_solicitation(uint8_t *frame, size_t length)
{
	struct ip6_hdr *ip = (void *)(frame + IP_START);
	struct na_header *message = (void *)(ip + 1);
	struct lladdr_option *option = (void *)(message + 1);

	if (message->type != ICMP6_TYPE_NS || (uint8_t *)(option + 1) > frame + length)
		return false;
	message->type = ICMP6_TYPE_NA;
	message->flags = ND6_FLAG_SOLICITED | ND6_FLAG_OVERRIDE;
	ip->dest = ip->src;
	ip->src = message->target_address;
	option->type = ND6_OPTION_TYPE_TARGET_LLADDR;
	memcpy(option->addr, peer_mac, NET_MAC_SIZE);
	wire_seal(frame, length);
	return true;
}

static bool reflect(uint8_t *frame, size_t length)
{
	bool to_peer = !memcmp(frame, peer_mac, NET_MAC_SIZE);
	struct layout layout;

	memcpy(frame, own_mac, NET_MAC_SIZE);
	memcpy(frame + NET_MAC_SIZE, peer_mac, NET_MAC_SIZE);
	if (word_at(frame + offsetof(struct eth_hdr, type)) == ETHTYPE_ARP)
		return answer_arp((void *)(frame + IP_START));
	if (!lay_out(frame, length, &layout))
		return false;
	if (layout.protocol == IP6_NEXTH_ICMP6)
		return answer_solicitation(frame, length);
	swap(frame + layout.addresses, frame + layout.addresses + layout.address_size,
	     layout.address_size);
	return to_peer;
}

void device_send(struct packet *packet, const void *frame, size_t length, unsigned int checksums,
		 bool ipv4)
{
	uint8_t bytes[PACKET_ROOM];
	struct layout layout = {};

	assert(length <= SIZEOF_ETH_HDR + DEVICE_MTU && !(checksums & ~device.checksums));
	lay_out(memcpy(bytes, frame, length), length, &layout);
	device_release(packet);
	assert(!checksums || ipv4 == (layout.transport == IP_START + IP_HLEN));
	if (checksums & CHECKSUM_IPV4)
		store_checksum(bytes + IP_START + offsetof(struct ip_hdr, _chksum), 0,
			       bytes + IP_START, IP_HLEN);
	if (checksums & (CHECKSUM_TCP | CHECKSUM_UDP))
		store_checksum(bytes + layout.checksum, 0, bytes + layout.transport, layout.length);
	assert(!layout.checksum || wire_seal(bytes, length));

	wire.frames++;
	if ((wire.spy && wire.spy(bytes, length)) || !reflect(bytes, length) || chance(wire.lose))
		return;
	wire_inject(bytes, length);
	if (chance(wire.repeat))
		wire_inject(bytes, length);
}

void device_flush(void)
{
}

int device_open(struct device *opened_device)
{
	memcpy(opened_device->mac, own_mac, NET_MAC_SIZE);
	wire_offload(true);
	return 0;
}

bool device_recover(void)
{
	return false;
}

void device_set_multicast(UNUSED const uint8_t (*macs)[NET_MAC_SIZE], UNUSED unsigned int count)
{
}

uint64_t device_clock_us(void)
{
	return clock_us += POLL_US;
}

void device_sleep(int timeout_ms)
{
	uint64_t until_us = clock_us + (uint64_t)timeout_ms * US_PER_MS;

	assert(timeout_ms >= 0);
	if (!link_alone(&in_flight))
		until_us = LWIP_MIN(until_us, in_flight_at(in_flight.next)->due_us);
	clock_us = LWIP_MAX(clock_us, until_us);
}

/* A real pool has this many to spare beside its rings. */
struct packet *device_allocate(void)
{
	assert(wire.packets_in_use < PACKET_BUDGET + DEVICE_BATCH);
	wire.packets_in_use++;
	return &new_packet()->packet;
}

void device_share(struct packet *packet)
{
	outer(packet)->references++;
}

void device_release(struct packet *packet)
{
	if (--outer(packet)->references)
		return;
	wire.packets_in_use--;
	free(outer(packet));
}

unsigned int device_receive(void)
{
	unsigned int count = 0;

	while (count < DEVICE_BATCH && !link_alone(&in_flight) &&
	       in_flight_at(in_flight.next)->due_us <= clock_us)
		batch[count++] = in_flight_at(link_pop(&in_flight));
	return count;
}

struct packet *device_received(unsigned int index)
{
	struct packet *packet = &batch[index]->packet;

	assert(wire.packets_in_use < PACKET_BUDGET + DEVICE_BATCH);
	wire.packets_in_use++;
	packet->buffer.public = (struct net_buffer){ packet_data(packet), batch[index]->length };
	return packet;
}

bool device_verified(struct packet *packet, UNUSED bool ipv4)
{
	return outer(packet)->verified;
}
