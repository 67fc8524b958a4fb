/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A simulated NIC on a simulated clock. Its wire is a mirror: a packet comes back with source and
 * destination swapped, so the stack meets itself at every other address.
 */
#ifndef NET_TESTS_WIRE_H
#define NET_TESTS_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wire {
	unsigned int lose, repeat, damage; /* per cent */
	unsigned int jitter_us;		   /* which reorders */
	/* Sees each frame that leaves, and returns true to swallow it. */
	bool (*spy)(uint8_t *frame, size_t length);
	unsigned long frames, packets_in_use;
};

extern struct wire wire;

void wire_seed(uint64_t seed);
uint32_t wire_random(void);
void wire_offload(bool enabled);
/* As if a peer had sent it. */
void wire_inject(const void *frame, size_t length);
/* Makes the checksums of an IP packet right, and returns whether they were. */
bool wire_seal(uint8_t *frame, size_t length);

#endif
