/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Links: zeroed frames that two cells share, and a doorbell each way. Root makes them out of grants
 * and bells, and lists each cell's in that cell's directory. ring.h runs over them.
 *
 * To be woken, a cell arms a link's word in its page of bells. The peer's next CLOISTER_CALL_RING
 * clears the word and raises one interrupt. The peer cannot reach the word, so a cell is
 * interrupted only as often as it asks to be. An interrupt may have nothing behind it.
 */
#pragma once

#include <cloister/platform.h>

#define CLOISTER_MAX_LINKS	64 /* of one cell */
#define CLOISTER_LINK_NAME_SIZE 32 /* with the terminator, like the next */
#define CLOISTER_LINK_PEER_SIZE 64

/* Every cell has both, all write-back like the links that follow them. */
#define CLOISTER_DIRECTORY_ADDRESS CLOISTER_LINKS_START /* read-only */
#define CLOISTER_DIRECTORY_SIZE	   0x4000
#define CLOISTER_BELLS_ADDRESS	   (CLOISTER_DIRECTORY_ADDRESS + CLOISTER_DIRECTORY_SIZE)
#define CLOISTER_FIRST_LINK	   (CLOISTER_LINKS_START + CLOISTER_PAGE_SIZE)

enum cloister_protocol {
	CLOISTER_PROTOCOL_NONE,	    /* the entry is free */
	CLOISTER_PROTOCOL_USER,	    /* whatever the two programs agree on */
	CLOISTER_PROTOCOL_ETHERNET, /* a record is a frame: link-ethernet.h */
	CLOISTER_PROTOCOL_DISK,	    /* root serves link-disk.h */
	CLOISTER_PROTOCOL_SHARE,    /* a stream on which root serves 9P2000.L */
	CLOISTER_PROTOCOL_CONTROL,  /* root's driver calls a Linux cell's */
	CLOISTER_PROTOCOL_AGENT,    /* root's command calls a Linux cell's agent */
	CLOISTER_PROTOCOL_REQUESTS, /* the cell calls cloisterd */
	CLOISTER_PROTOCOL_EXPORT,   /* the cell serves link-export.h */
	CLOISTER_PROTOCOL_RULES, /* root shows rules that the cell enforces itself: own-rules.h */
};

enum cloister_peer_state {
	CLOISTER_PEER_STOPPED,
	CLOISTER_PEER_RUNNING,
	CLOISTER_PEER_GONE, /* for good; the frames stay until this cell lets go of them or stops */
};

#define CLOISTER_LINK_READ_ONLY 1 /* a disk or a share; root enforces it */
#define CLOISTER_LINK_ONLY_NIC	2 /* the cell's file has no other */

/*
 * A link's frames hold a struct cloister_ring_side for each side in the first, then side 0's ring,
 * then side 1's, and then buffers up to `size`.
 */
struct cloister_link {
	uint32_t changes; /* odd while root is writing the entry */
	uint32_t protocol;
	uint64_t serial; /* tells this link from every other since root started */
	gpa_t address;
	uint64_t size;
	uint32_t ring_size; /* a power of two, and whole frames */
	uint32_t side;	    /* 0 or 1; root's is 0 */
	uint32_t bell;	    /* for CLOISTER_CALL_RING */
	uint32_t peer_state;
	uint32_t flags;
	uint8_t mac[6]; /* this side's, on an Ethernet link */
	uint16_t reserved[3];
	char name[CLOISTER_LINK_NAME_SIZE]; /* of its node in the cell file, such as "nic0" */
	char group[CLOISTER_LINK_NAME_SIZE];
	char peer[CLOISTER_LINK_PEER_SIZE];
};

/* After any change root counts it here, and rings the directory's bell and that link's. */
struct cloister_directory {
	uint64_t changes;
	struct cloister_link links[CLOISTER_MAX_LINKS];
};

struct cloister_bells {
	uint32_t links[CLOISTER_MAX_LINKS]; /* 0, or CLOISTER_BELL_ARMED with a pin */
	uint32_t directory;
	/*
	 * The serial of the link in each entry that the cell is using, or 0. It stores this, and
	 * then checks that the entry is still that link's and not gone. Root marks an entry gone,
	 * and then leaves the frames of a running cell in place for as long as it finds its serial.
	 */
	uint64_t held[CLOISTER_MAX_LINKS];
	uint32_t pins_taken; /* the cell's own; like the rest, 0 when it starts */
};

_Static_assert(sizeof(struct cloister_link) == 192, "part of the ABI");
_Static_assert(sizeof(struct cloister_directory) <= CLOISTER_DIRECTORY_SIZE, "fits its grant");

/* Copies an entry as it was at one moment. */
static inline void cloister_link_read(const struct cloister_link *entry, struct cloister_link *copy)
{
	uint32_t changes;

	do {
		changes = __atomic_load_n(&entry->changes, __ATOMIC_ACQUIRE);
		*copy = *entry;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (changes % 2 || changes != __atomic_load_n(&entry->changes, __ATOMIC_RELAXED));
}
