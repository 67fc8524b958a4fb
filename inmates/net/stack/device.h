/* SPDX-License-Identifier: BSD-2-Clause */
/* What the stack needs from a NIC. DPDK provides it, and so does the tests' simulated wire. */
#ifndef NET_DEVICE_H
#define NET_DEVICE_H

#include <lwip/pbuf.h>

#include <cloister/net-raw.h>

#include "../loop/backend.h"

#define DEVICE_BATCH 32
#define DEVICE_MTU   1500
/* Bytes before and from packet_data(). */
#define PACKET_HEADROOM 128
#define PACKET_ROOM	2048
/* How many packets the stack may keep; the device has more for its rings. */
#define PACKET_BUDGET 4096

/* What a handler's buffer is part of. */
struct buffer {
	struct net_buffer public;
	struct packet *packet; /* NULL if the bytes are elsewhere */
};

/* The stack's notes on a piece of memory that the NIC can reach. It has a reference count. */
struct packet {
	struct pbuf_custom pbuf;
	struct buffer buffer;
} __attribute__((aligned(64)));

enum checksum {
	CHECKSUM_IPV4 = 1 << 0,
	CHECKSUM_TCP = 1 << 1,
	CHECKSUM_UDP = 1 << 2,
};

struct device {
	uint8_t mac[NET_MAC_SIZE];
	unsigned int checksums; /* those that it can fill in */
};

static inline uint8_t *packet_data(struct packet *packet)
{
	return (uint8_t *)(packet + 1) + PACKET_HEADROOM;
}

/* Complains on failure. Puts its doorbell, if it has one, into net_epoll. */
int device_open(struct device *device);
/* Starts a virtual function anew if its parent has reset it, and returns whether it did. */
bool device_recover(void);
void device_set_multicast(const uint8_t (*macs)[NET_MAC_SIZE], unsigned int count);
uint64_t device_clock_us(void);
/* Lets the doorbell ring. False, with nothing to undo, if frames wait or there is no doorbell. */
bool device_arm(void);
/* Drains and masks the doorbell. It never blocks. */
void device_disarm(void);
/* Waits on net_epoll, between those two. */
void device_sleep(int timeout_ms);

struct packet *device_allocate(void);
void device_share(struct packet *packet);
void device_release(struct packet *packet);

/* Starts a batch of at most DEVICE_BATCH, and returns its size. */
unsigned int device_receive(void);
/* Gives the caller a packet of the batch, with the frame in its buffer. */
struct packet *device_received(unsigned int index);
/* Whether the NIC found the packet's checksums right, if it is unfragmented TCP or UDP. */
bool device_verified(struct packet *packet, bool ipv4);

/*
 * Queues @frame, which lies in @packet, and takes over one reference. For the @checksums that the
 * NIC is to fill in, IPv4's is zero, and TCP's or UDP's holds the sum of the pseudo-header.
 */
void device_send(struct packet *packet, const void *frame, size_t length, unsigned int checksums,
		 bool ipv4);
void device_flush(void);

#endif
