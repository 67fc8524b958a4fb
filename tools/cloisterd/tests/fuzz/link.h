/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the fuzzer of links. Each puts its `enum part` at the start of its seeds. */
#pragma once

#include "fuzz.h"
#include "../../../tests/testing.h"
#include "../../port.h"

#define RING_SIZE (8 * KIB)
#define BUFFERS	  (CLOISTER_FRAME_SIZE + 2 * RING_SIZE)
#define LINK_SIZE (BUFFERS + 4 * KIB)

enum part {
	PART_RING,
	PART_DISK,
	PART_SHARE,
	PARTS
};

/* Root's end and the cell's, of a link that is new for each input. */
extern struct port port;
extern struct cloister_ring client;

/* The peer writes a word anywhere in the link's first `extent` bytes, mostly among the counts. */
void scribble(uint8_t *link, size_t extent);
/* A server may not go on for ever with what one input has sent. */
void serve_all(const struct server *server);

void ring_seeds(void);
void ring_fuzz(void);
void disk_seeds(void);
void disk_fuzz(void);
void share_seeds(void);
void share_fuzz(void);
