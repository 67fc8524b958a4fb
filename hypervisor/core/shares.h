/* SPDX-License-Identifier: GPL-2.0-only */
/* Reserved shares of the last-level cache and of memory bandwidth. */
#pragma once

#include "core/cell.h"

#define MAX_SHARES 16

/* What the processor can share out. */
extern struct shareable {
	unsigned int classes, ways;
	uint64_t device_ways; /* which DMA also fills */
	enum cloister_bandwidth bandwidth_control;
	uint64_t most_bandwidth;
} shareable;

/* Under the management lock. */
result_t share_reserve(struct cell *cell, uint64_t ways, uint64_t bandwidth, uint64_t whole);
void share_release(struct cell *cell);
/* Brings the calling CPU's last-level cache up to date, unless it has `seen` the last change. */
void shares_apply(uint32_t *seen);
