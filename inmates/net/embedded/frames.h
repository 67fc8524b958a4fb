/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Frames between an embedded stack, its host and the driver. They lie in the host's memory, which
 * all cores and processes reach, and the driver copies them to and from the NIC's.
 */
#ifndef NET_FRAMES_H
#define NET_FRAMES_H

#include <cloister/net-raw.h>

#define FRAME_BATCH	     32
#define FRAME_MTU	     1500
#define FRAME_BLOCK_SIZE     4096
#define FRAME_ROOM	     2048
#define FRAME_STACK_NOTES    192
#define MAX_MULTICAST_GROUPS 8

/* What the NIC is to do with one that leaves; stack/device.h describes both. */
struct offload {
	uint8_t checksums;
	bool ipv4;
};

struct frame {
	struct frame *next; /* its holder's */
	uint16_t length, references;
	bool verified; /* the NIC found its checksums right */
	struct offload offload;
	uint8_t errand, detours; /* the host's */
	_Alignas(64) uint8_t notes[FRAME_STACK_NOTES];
	uint8_t bytes[FRAME_ROOM];
};

/* One that leaves. Its bytes lie somewhere in the frame, which may have other holders. */
struct departure {
	struct frame *frame;
	const uint8_t *bytes;
	uint16_t length;
	struct offload offload;
};

struct multicast_groups {
	unsigned int count;
	uint8_t macs[MAX_MULTICAST_GROUPS][NET_MAC_SIZE];
};

/* What the stack must know of the NIC. */
struct nic_traits {
	uint8_t mac[NET_MAC_SIZE];
	unsigned int checksums;
};

#endif
