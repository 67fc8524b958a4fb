/* SPDX-License-Identifier: GPL-2.0-only */
/* The `balance` node of a cell file. */
#ifndef TOOLS_BALANCE_CONFIG_H
#define TOOLS_BALANCE_CONFIG_H

#include <cloister/control.h>

#include "error.h"

#define BALANCE_NODE "balance"

/* All zeroes if there is no such node. A batch cell has only the counts. */
struct balance_config {
	uint32_t min_cpu_count, max_cpu_count;
	char batch[CLOISTER_NAME_SIZE];
	uint64_t lower_latency_ns, upper_latency_ns, period_ns;
};

struct config;

bool balance_read(struct config *config, const void *fdt, int node, struct error *error);
void balance_write(const struct balance_config *balance, void *fdt);

#endif
