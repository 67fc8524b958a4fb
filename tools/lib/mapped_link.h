/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a link, whose rings a program runs itself. */
#ifndef TOOLS_MAPPED_LINK_H
#define TOOLS_MAPPED_LINK_H

#include <sys/uio.h>

#include <cloister/link-device.h>

#include "error.h"

#define RING_PIECES 2 /* before the ring wraps, and after */

struct mapped_link {
	struct cloister_ring ring;
	int device;
	struct cloister_link link;
	uint8_t *memory;
	uint64_t told_produced,
		told_consumed; /* the counts that a waiting peer has been rung for */
};

/* Takes the rings of an open device file, and goes on with their session. */
bool mapped_link_take(struct mapped_link *end, int device, struct error *error);
/* Begins a new session, after the ring broke. */
void mapped_link_reopen(struct mapped_link *end);
/* Rings the bell, if the peer waits for what this end has done. */
void mapped_link_wake_peer(struct mapped_link *end);
/* Asks to be woken for data, and for room if `blocked`. Look once more, then poll the device. */
void mapped_link_arm(struct mapped_link *end, bool blocked);
/* Returns 1, 0 or CLOISTER_RING_BROKEN. */
int ring_has_room_for_record(struct cloister_ring *ring, uint64_t size);
/* Where `size` bytes lie, `offset` past the next one of `way`. */
void ring_pieces(const struct cloister_ring *ring, const struct cloister_ring_way *way,
		 uint64_t offset, uint64_t size, struct iovec pieces[RING_PIECES]);

#endif
