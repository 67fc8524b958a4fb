/* SPDX-License-Identifier: GPL-2.0-only */
/* Operations on the kernels, nodes and CPUs of a core cell. */
#ifndef TOOLS_NODES_H
#define TOOLS_NODES_H

#include <cloister/nodes.h>

#include "cell.h"

#define ANY_CPU MAX_CPUS

/* A core cell as it is now. */
struct core_cell {
	struct control *control;
	struct topology topology;
	struct cell cell;
	struct cloister_node nodes[CLOISTER_MAX_NODES];
	uint32_t node_count; /* 0 unless it runs */
};

struct swaps {
	struct cloister_node_swap list[CLOISTER_MAX_NODES];
	size_t count; /* of the nodes that were tried, even if the swap failed */
};

/* Refuses a cell of another kind. The caller releases it, even on failure. */
bool core_cell_inspect(struct control *control, const char *name, struct core_cell *core,
		       struct error *error);
void core_cell_release(struct core_cell *core);
bool core_cell_check_running(const struct core_cell *core, struct error *error);

/* The caller has set the request's kernel, node and time-out. */
bool kernel_swap(struct core_cell *core, struct cloister_swap_request *request, struct swaps *swaps,
		 struct error *error);
/* These two may take a CPU from the pool or root. They need CONTROL_CHANGE, and end it. */
bool node_move(struct core_cell *core, struct cloister_place_request *place, struct error *error);
/* The target may be ANY_CPU. */
bool node_unpark(struct core_cell *core, struct cloister_place_request *place, struct error *error);
bool node_park(struct core_cell *core, struct cloister_place_request *place, struct error *error);

#endif
