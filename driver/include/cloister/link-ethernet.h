/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ethernet over a link. A record is this header and one frame, without its FCS. A side sends plain
 * frames, with their checksums, unless the last record from its peer said that it takes more. A
 * record with no frame only says that.
 */
#pragma once

#include <cloister/ring.h>

#define CLOISTER_ETHERNET_MTU	   1500
#define CLOISTER_MIN_ETHERNET_RING 0x80000 /* four of the largest TCP frames fit */

/* The checksum from `checksum_start` on has yet to be put at `checksum_offset` from there. */
#define CLOISTER_FRAME_PARTIAL 1
/* TCP, to be cut into pieces of `segment_size` if it leaves the machine. */
#define CLOISTER_FRAME_TCP4 2
#define CLOISTER_FRAME_TCP6 4

struct cloister_frame_header {
	uint16_t takes; /* the flags that the sender can receive */
	uint16_t flags;
	uint16_t checksum_start, checksum_offset;
	uint16_t segment_size; /* the frame follows, and its IP header is aligned */
};
