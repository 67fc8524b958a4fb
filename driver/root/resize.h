/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Resizing. A cell is first given what it is to gain, then told, and then loses whatever it has let
 * go of among the things in question. No lock that others need is held while it thinks.
 */
#ifndef CLOISTER_DRIVER_RESIZE_H
#define CLOISTER_DRIVER_RESIZE_H

#include "nodes.h"
#include <cloister/resize.h>

/* What one resize does to one cell. */
struct change {
	struct cell *cell;
	cpumask_var_t gained, lost;
	u64 old_pages, wanted_pages;
	u32 timeout_ms;
	u32 start;	/* the cell's `starts` when it was asked */
	bool turned;	/* it is getting back what its heir could not be given */
	u64 owed_pages; /* what it should then have */

	/* The cell's answer. Until there is one, it keeps everything. */
	cpumask_var_t released; /* some of `gained` and `lost` */
	u64 used_pages;
};

static inline bool cell_has_nodes(const struct cell *cell)
{
	return cell->nodes && cell->nodes->count;
}

/* holdings.c: callers hold pool_lock and operation_lock, and settle the pool afterwards. */

/* From the pool: all of them, or none. */
int holdings_add_cpus(struct cell *cell, struct cloister_request *request,
		      const struct cpumask *cpus);
void holdings_remove_cpus(struct cell *cell, const struct cpumask *cpus);
/* The pool has the pages, or the cell can spare them. On refusal it may have got part of the way.
 */
int holdings_set_memory(struct cell *cell, struct cloister_request *request, u64 pages);
/* Reads a caller's list of some, but not all, of the cell's CPUs. */
int holdings_read_own_cpus(const struct cell *cell, struct cloister_array list,
			   struct cpumask *cpus);
/* The caller holds just state_lock. */
u64 holdings_cpu_time(const struct cell *cell, u64 now);
/* CELL_ADD_CPUS and CELL_REMOVE_CPUS. The caller holds no lock. */
int holdings_change_idle_cpus(struct cell *cell, unsigned int command,
			      struct cloister_cpus_request *change);

/* resize_nodes.c and linux_cell.c: the caller holds node_request_lock and operation_lock. */

int nodes_resize(struct change *change, struct cloister_request *request);
int linux_resize(struct change *change, struct cloister_request *request);

/* Whether its kernel can change the cell's memory. The caller holds either of the cell's locks. */
int nodes_check_lending(const struct nodes *nodes, struct cloister_request *request);

/* linux_cell.c: the caller holds operation_lock for the first two, and no lock for the rest. */

bool linux_has_control_link(struct cell *cell);
/* Tells the cell to use all that it has, and does not wait. */
void linux_announce(struct cell *cell);
/* Brings `cell->control.figures` up to date, as far as the time allows. */
int linux_ask_usage(struct cell *cell, struct cloister_request *request, u32 timeout_ms);
int linux_power_off(struct cell *cell, struct cloister_request *request);

/* usage.c */

int usage_report(struct cell *cell, struct cloister_usage_request *usage);

/* resize.c: callers hold no lock. */

int resize_begin(struct client *client, struct cloister_resize_request *wanted);
/* Does nothing if the client has begun none. */
int resize_finish(struct client *client, struct cloister_request *request);

#endif
