/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the fuzzer of protocols. Each puts its `enum part` at the start of its seeds. */
#pragma once

#include "fuzz.h"
#include "../fake_driver.h"

#define RING_SIZE (64 * KIB) /* the least for these calls */

enum part {
	PART_REQUESTS,
	PART_RELAY,
	PART_EXEC,
	PART_FRAME,
	PARTS
};

/* Root's end and the cell's. */
extern struct port port;
extern struct cloister_ring cell;

void connect_ends(void);
/* The cell writes over a count, or over a record that it has sent. */
void scribble(void);
/* Some bytes of the input, and then one of them over and over. Returns how many in all. */
size_t take_body(void *body, size_t room);
void seed_body(const void *bytes, size_t size, size_t filled_size, uint8_t filler);

void requests_seeds(void);
void requests_fuzz(void);
void relay_seeds(void);
void relay_fuzz(void);
void exec_seeds(void);
void exec_fuzz(void);
void frame_seeds(void);
void frame_fuzz(void);
