/* SPDX-License-Identifier: GPL-2.0-only */
/* The balancer's policy: from a cell's tail latencies to when it should gain or lose a CPU. */
#ifndef TOOLS_BALANCE_H
#define TOOLS_BALANCE_H

#include "balance_config.h"

#define BALANCE_LEVELS 64 /* sizes that are remembered apart */

enum balance_move {
	BALANCE_SHRINK = -1,
	BALANCE_STAY,
	BALANCE_GROW,
};

/* What is known about one size, from when the next smaller one was last too little. */
struct balance_level {
	uint32_t failures; /* of that smaller size, in a row */
	uint64_t latency;  /* at this size, under the same load; 0 until it has been seen */
};

/* It starts as zeroes. Time is counted in samples. */
struct balance {
	struct balance_level levels[BALANCE_LEVELS];
	uint32_t cpus, age; /* the cell's size, and for how long it has had it */
	uint32_t high, low; /* samples in a row above and below the band */
	uint64_t last, smoothed;
};

/* Takes one sample. The caller may find that it cannot make the move. */
enum balance_move balance_decide(struct balance *balance, const struct balance_config *config,
				 uint32_t cpus, uint64_t latency_ns);

#endif
