// SPDX-License-Identifier: BSD-2-Clause
/*
 * lwIP's small objects, and the packets that lwIP or the program keeps. Those are counted, and
 * whoever can do without one does so once the budget is spent, so the NIC can always receive.
 */
#include <stdlib.h>

#include <lwip/etharp.h>
#include <lwip/ip4_frag.h>
#include <lwip/ip6_frag.h>
#include <lwip/memp.h>
#include <lwip/mld6.h>
#include <lwip/priv/nd6_priv.h>
#include <lwip/priv/tcp_priv.h>
#include <lwip/udp.h>

#include "stack.h"

/* Kept back from the budget for what lwIP holds without asking: fragments, and one batch. */
#define UNASKED_PACKETS	 (2 * IP_REASS_MAX_PBUFS + DEVICE_BATCH)
#define MAX_AWAITING_ARP 1024

#ifdef __SANITIZE_ADDRESS__
#define RECYCLE_SEGMENTS false
#else
#define RECYCLE_SEGMENTS true
#endif

static const uint16_t object_sizes[MEMP_MAX] = {
#define LWIP_MEMPOOL(name, count, size, description) size,
#include <lwip/priv/memp_std.h>
};

static struct tcp_seg *spare_segments;
static unsigned int kept_packets, awaiting_arp;

void memp_init(void)
{
}

void *memp_malloc(memp_t type)
{
	struct tcp_seg *segment = spare_segments;
	void *object;

	if (type == MEMP_TCP_SEG && segment) {
		spare_segments = segment->next;
		return segment;
	}
	if (type == MEMP_TCP_PCB)
		return connection_allocate();
	if (type == MEMP_ARP_QUEUE && awaiting_arp == MAX_AWAITING_ARP)
		return NULL;
	object = malloc(object_sizes[type]);
	awaiting_arp += object && type == MEMP_ARP_QUEUE;
	return object;
}

void memp_free(memp_t type, void *mem)
{
	if (type == MEMP_TCP_SEG && RECYCLE_SEGMENTS) {
		((struct tcp_seg *)mem)->next = spare_segments;
		spare_segments = mem;
	} else if (type == MEMP_TCP_PCB) {
		connection_lost_pcb(mem);
	} else {
		awaiting_arp -= type == MEMP_ARP_QUEUE;
		free(mem);
	}
}

bool packets_are_short(void)
{
	return kept_packets >= PACKET_BUDGET - UNASKED_PACKETS;
}

static void release_pbuf(struct pbuf *pbuf)
{
	kept_packets--;
	device_release(container_of(pbuf, struct packet, pbuf.pbuf));
}

struct pbuf *packet_to_pbuf(struct packet *packet, void *payload, size_t length, pbuf_type type)
{
	kept_packets++;
	packet->pbuf.pbuf = (struct pbuf){ .payload = payload,
					   .tot_len = length,
					   .len = length,
					   .type_internal = type,
					   .flags = PBUF_FLAG_IS_CUSTOM,
					   .ref = 1 };
	packet->pbuf.custom_free_function = release_pbuf;
	return &packet->pbuf.pbuf;
}

struct packet *packet_of(struct pbuf *pbuf)
{
	if (!(pbuf->flags & PBUF_FLAG_IS_CUSTOM) ||
	    ((struct pbuf_custom *)pbuf)->custom_free_function != release_pbuf)
		return NULL;
	return container_of(pbuf, struct packet, pbuf.pbuf);
}

bool net_buffer_hold(struct net_buffer *public_buffer)
{
	struct packet *packet = container_of(public_buffer, struct buffer, public)->packet;

	if (!packet || packets_are_short())
		return false;
	kept_packets++;
	device_share(packet);
	return true;
}

void net_buffer_release(struct net_buffer *public_buffer)
{
	kept_packets--;
	device_release(container_of(public_buffer, struct buffer, public)->packet);
}
