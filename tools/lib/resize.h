/* SPDX-License-Identifier: GPL-2.0-only */
/* Resizes cells, and tells what they have used. */
#ifndef TOOLS_RESIZE_H
#define TOOLS_RESIZE_H

#include <cloister/resize.h>

#include "control.h"

#define DEFAULT_RESIZE_TIMEOUT_MS 20000
/* In which Linux gains and loses memory. If it boots with 64 GiB or more, up to the second. */
#define LINUX_BLOCK_SIZE    (128 * MIB)
#define LARGEST_LINUX_BLOCK (2 * GIB)

struct resize {
	const char *cell;
	const char *donor;  /* the cell that gives what it gains; NULL for the pool and root */
	uint32_t cpu_count; /* the new one, rounded up to whole cores; 0 keeps it */
	uint64_t memory;    /* likewise, rounded up to a running Linux cell's blocks */
	uint32_t timeout_ms;
	bool is_exact; /* neither is rounded up */
};

/*
 * Takes CONTROL_LOOK, and keeps other programs out only while it chooses CPUs. It sleeps while a
 * cell thinks, for a few time-outs at most. After a failure the cell may have changed in part, and
 * the error says what it has.
 */
bool cell_resize(struct control *control, const struct resize *resize, struct error *error);
/* With a time-out of 0 it never waits. */
bool cell_usage(struct control *control, const char *name, uint32_t timeout_ms,
		struct cloister_usage_request *usage, struct error *error);

#endif
