// SPDX-License-Identifier: BSD-2-Clause
/*
 * The stack's device on a packet socket of Linux's eth0, for the middlebox's peer in the
 * benchmarks. It moves frames in batches, skips the queueing discipline, and waits in the call that
 * receives.
 */
#define _GNU_SOURCE
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "../stack/device.h"

#define PATIENCE_US    100000
#define RECEIVE_BUFFER (8 << 20)

struct slot {
	struct slot *next_free;
	unsigned int references;
	struct packet packet;
	uint8_t room[PACKET_HEADROOM + PACKET_ROOM];
};

struct batch {
	struct mmsghdr messages[DEVICE_BATCH];
	struct iovec vectors[DEVICE_BATCH];
	struct packet *packets[DEVICE_BATCH];
	int count;
};

static int raw;
static struct slot *free_slots;
static struct batch incoming = { .count = DEVICE_BATCH }, outgoing;

static struct slot *slot_of(struct packet *packet)
{
	return container_of(packet, struct slot, packet);
}

struct packet *device_allocate(void)
{
	struct slot *slot = free_slots ?: aligned_alloc(_Alignof(struct slot), sizeof(*slot));

	if (!slot)
		abort();
	free_slots = free_slots ? slot->next_free : NULL;
	slot->references = 1;
	return &slot->packet;
}

void device_share(struct packet *packet)
{
	slot_of(packet)->references++;
}

void device_release(struct packet *packet)
{
	if (--slot_of(packet)->references)
		return;
	slot_of(packet)->next_free = free_slots;
	free_slots = slot_of(packet);
}

static void put(struct batch *batch, int index, struct packet *packet, const void *bytes,
		size_t size)
{
	batch->packets[index] = packet;
	batch->vectors[index] = (struct iovec){ (void *)bytes, size };
	batch->messages[index].msg_hdr.msg_iov = &batch->vectors[index];
	batch->messages[index].msg_hdr.msg_iovlen = 1;
}

int device_open(struct device *device)
{
	struct sockaddr_ll local = { .sll_family = AF_PACKET,
				     .sll_protocol = htons(ETH_P_ALL),
				     .sll_ifindex = (int)if_nametoindex("eth0") };
	const struct timeval patience = { .tv_usec = PATIENCE_US };

	raw = socket(AF_PACKET, SOCK_RAW, 0);
	if (bind(raw, (struct sockaddr *)&local, sizeof(local)) ||
	    getsockname(raw, (struct sockaddr *)&local, &(socklen_t){ sizeof(local) }) ||
	    setsockopt(raw, SOL_PACKET, PACKET_QDISC_BYPASS, &(int){ true }, sizeof(int)) ||
	    setsockopt(raw, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){ true }, sizeof(int)) ||
	    setsockopt(raw, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ RECEIVE_BUFFER }, sizeof(int)) ||
	    setsockopt(raw, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		return net_complain(errno, "cannot open a packet socket: %m");
	memcpy(device->mac, local.sll_addr, NET_MAC_SIZE);
	return 0;
}

unsigned int device_receive(void)
{
	for (int i = 0; i < incoming.count; i++) {
		struct packet *packet = device_allocate();

		put(&incoming, i, packet, packet_data(packet), PACKET_ROOM);
	}
	incoming.count = recvmmsg(raw, incoming.messages, DEVICE_BATCH, MSG_WAITFORONE, NULL);
	return incoming.count < 0 ? 0 : incoming.count;
}

struct packet *device_received(unsigned int index)
{
	struct packet *packet = incoming.packets[index];

	packet->buffer.public =
		(struct net_buffer){ packet_data(packet), incoming.messages[index].msg_len };
	return packet;
}

void device_send(struct packet *packet, const void *frame, size_t length,
		 UNUSED unsigned int checksums, UNUSED bool ipv4)
{
	put(&outgoing, outgoing.count++, packet, frame, length);
	if (outgoing.count == DEVICE_BATCH)
		device_flush();
}

void device_flush(void)
{
	if (outgoing.count)
		sendmmsg(raw, outgoing.messages, outgoing.count, 0);
	while (outgoing.count)
		device_release(outgoing.packets[--outgoing.count]);
}

uint64_t device_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * US_PER_S + now.tv_nsec / NS_PER_US;
}

bool device_verified(UNUSED struct packet *packet, UNUSED bool ipv4)
{
	return false;
}

bool device_recover(void)
{
	return false;
}

void device_set_multicast(UNUSED const uint8_t (*macs)[NET_MAC_SIZE], UNUSED unsigned int count)
{
}

void device_sleep(UNUSED int timeout_ms)
{
}
