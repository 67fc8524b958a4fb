/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's account: what it has, and what it and root on its behalf have used since it was made. */
#ifndef TOOLS_FIGURES_H
#define TOOLS_FIGURES_H

#include "control.h"

enum figure {
	FIGURE_CPUS,
	FIGURE_MEMORY,
	FIGURE_USED_MEMORY,
	FIGURE_OWNED_CPU,
	FIGURE_BUSY_CPU,
	FIGURE_SERVICE_CPU,
	FIGURE_REQUESTS,
	FIGURE_DISK_READ,
	FIGURE_DISK_WRITTEN,
	FIGURE_SHARE_READ,
	FIGURE_SHARE_WRITTEN,
	FIGURE_NET_RECEIVED,
	FIGURE_NET_SENT,
	FIGURE_CONSOLE,
	FIGURE_EXITS,
	FIGURE_RESIZES,
	FIGURE_STARTS,
	FIGURE_LATENCY,
	FIGURE_COUNT
};

enum figure_unit {
	UNIT_NONE,
	UNIT_BYTES,
	UNIT_NANOSECONDS,
};

struct figure_row {
	const char *name; /* without its unit */
	enum figure_unit unit;
	bool is_total; /* it only grows */
	const char *help;
};

struct account {
	struct cell_name name;
	uint64_t serial;
	uint32_t state;
	uint32_t known; /* a bit for each figure */
	uint64_t figures[FIGURE_COUNT];
};

struct accounts {
	struct account *cells; /* root first; the caller frees them */
	size_t count;
	uint64_t taken_ns;
};

extern const struct figure_row figure_rows[FIGURE_COUNT];

bool accounts_read(struct control *control, struct accounts *accounts, struct error *error);

#endif
