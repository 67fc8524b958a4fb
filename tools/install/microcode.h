/* SPDX-License-Identifier: GPL-2.0-only */
/* Picks the one update that cloister.efi is to load, from the vendors' files for all CPUs. */
#ifndef TOOLS_MICROCODE_H
#define TOOLS_MICROCODE_H

#include "system.h"

struct microcode_cpu {
	bool intel;
	uint32_t signature; /* CPUID 1, EAX */
	uint32_t platform;  /* Intel: a mask, with the bit of its platform id */
	uint32_t revision;  /* that it runs now */
};

/* The best update so far. All zeroes is none. */
struct microcode {
	struct buffer bytes; /* Intel: with its header. AMD: the bare patch */
	uint32_t revision;
};

/* Looks through one file, as far as it is whole. */
void microcode_consider(const struct microcode_cpu *cpu, const struct buffer *file,
			struct microcode *best);
/* Fails only if there are updates, and it cannot tell which are for this machine. */
bool microcode_select(struct microcode *best, struct error *error);

#endif
