// SPDX-License-Identifier: BSD-2-Clause
/* The driver of a NIC whose wire is a mirror. It leaves all checksums to the stack. */
#include <arpa/inet.h>
#include <assert.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>

#include "machine.h"
#include "network/internal.h"

#define WIRE_FRAMES 1024

bool (*wire_meddler)(uint8_t *frame, size_t length);
bool wire_has_frames;

static const uint8_t own_mac[] = { 2, 0, 0, 0, 0, 1 }, peer_mac[] = { 2, 0, 0, 0, 0, 2 };
static struct frame wire[WIRE_FRAMES];
static unsigned int sent, received;
static bool armed;

static void swap(void *first, void *second, size_t size)
{
	uint8_t saved[sizeof(in_addr_t)];

	memcpy(saved, first, size);
	memcpy(first, second, size);
	memcpy(second, saved, size);
}

static bool answer_arp(struct ether_arp *arp)
{
	arp->arp_op = htons(ARPOP_REPLY);
	swap(arp->arp_spa, arp->arp_tpa, sizeof(arp->arp_spa));
	memcpy(arp->arp_sha, peer_mac, ETH_ALEN);
	memcpy(arp->arp_tha, own_mac, ETH_ALEN);
	return memcmp(arp->arp_spa, arp->arp_tpa, sizeof(arp->arp_spa)) != 0;
}

static bool reflect(uint8_t *frame)
{
	struct ether_header *ethernet = (void *)frame;
	uint8_t *ip = frame + sizeof(*ethernet);

	memcpy(ethernet->ether_dhost, own_mac, ETH_ALEN);
	memcpy(ethernet->ether_shost, peer_mac, ETH_ALEN);
	if (ethernet->ether_type == htons(ETHERTYPE_ARP))
		return answer_arp((void *)ip);
	swap(ip + offsetof(struct iphdr, saddr), ip + offsetof(struct iphdr, daddr),
	     sizeof(in_addr_t));
	return ethernet->ether_type == htons(ETHERTYPE_IP);
}

bool driver_start(struct nic_traits *traits, struct addressing *wanted)
{
	memcpy(traits->mac, own_mac, ETH_ALEN);
	*wanted = (struct addressing){ .ipv4 = inet_addr(OWN_ADDRESS),
				       .netmask = htonl(IN_CLASSC_NET) };
	return true;
}

bool driver_is_ready(void)
{
	return true;
}

void driver_send(const struct departure *departures, unsigned int count)
{
	for (const struct departure *next = departures; next < departures + count; next++) {
		struct frame *frame = &wire[sent % WIRE_FRAMES];

		assert(sent - received < WIRE_FRAMES);
		frame->length = next->length;
		sent += reflect(memcpy(frame->bytes, next->bytes, next->length)) &&
			(!wire_meddler || wire_meddler(frame->bytes, frame->length));
	}
	wire_has_frames = sent != received;
	if (armed && wire_has_frames)
		network_ring();
}

unsigned int driver_receive(struct frame *const *frames)
{
	unsigned int count = 0;

	for (; count < FRAME_BATCH && received != sent; count++) {
		const struct frame *frame = &wire[received++ % WIRE_FRAMES];

		frames[count]->length = frame->length;
		frames[count]->verified = false;
		memcpy(frames[count]->bytes, frame->bytes, frame->length);
	}
	wire_has_frames = sent != received;
	return count;
}

bool driver_arm(void)
{
	return armed = !wire_has_frames;
}

void driver_disarm(void)
{
	armed = false;
}

void host_set_multicast(const struct multicast_groups *groups)
{
	assert(groups->count);
}
