/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a link, whose rings a program runs itself. */
#ifndef TOOLS_LINK_END_H
#define TOOLS_LINK_END_H

#include <sys/uio.h>

#include <cloister/link-device.h>

#include "error.h"

#define RING_PIECES 2 /* before the ring wraps, and after */

struct link_end {
	int device;
	struct cloister_link link;
	uint8_t *memory;
	struct cloister_ring ring;
};

/* Takes the rings of an open device file, and goes on with their session. */
bool link_end_take(struct link_end *end, int device, struct error *error);
/* Begins a new session, after the ring broke. */
void link_end_reopen(struct link_end *end);
/* Rings the bell, if the peer waits for what this end has done. */
void link_end_wake_peer(struct link_end *end);
/* Asks to be woken for data, and for room if `blocked`. Look once more, then poll the device. */
void link_end_arm(struct link_end *end, bool blocked);
/* Returns 1, 0 or CLOISTER_RING_BROKEN. */
int ring_has_room_for_record(struct cloister_ring *ring, uint64_t size);
/* Where `size` bytes lie, `offset` past the next one of `way`. */
void ring_pieces(const struct cloister_ring *ring, const struct cloister_ring_way *way,
		 uint64_t offset, uint64_t size, struct iovec pieces[RING_PIECES]);

#endif
