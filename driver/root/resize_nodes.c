// SPDX-License-Identifier: GPL-2.0-only
/*
 * Resizes a running core cell. The nodes of a CPU that leaves are parked where it is least crowded,
 * and a new CPU gets a parked node from where it is most so.
 */
#include "resize.h"

#define NO_NODE CLOISTER_MAX_NODES

static u32 crowd_of(const struct nodes *nodes, u32 host)
{
	u32 count = 0;

	for (u32 node = 0; node < nodes->count; node++)
		count += nodes->node[node].host == host;
	return count;
}

static u32 choose_guest(const struct nodes *nodes)
{
	u32 best = NO_NODE, largest = 0;

	for (u32 node = 0; node < nodes->count; node++) {
		u32 host = nodes->node[node].host;

		if (host != node && crowd_of(nodes, host) > largest) {
			best = node;
			largest = crowd_of(nodes, host);
		}
	}
	return best;
}

/* If no kernel can take the node, this is one that says why. */
static u32 choose_host(const struct change *change, u32 guest)
{
	const struct nodes *nodes = change->cell->nodes;
	u32 best = NO_NODE, smallest = U32_MAX;

	for (u32 node = 0; node < nodes->count; node++) {
		struct cloister_place_request trial = { .node = guest, .target = node };
		u32 crowd;

		if (nodes->node[node].host != node ||
		    cpumask_test_cpu((int)nodes->node[node].cpu, change->lost))
			continue;
		crowd = nodes_check_host(nodes, &trial, node) ? NO_NODE : crowd_of(nodes, node);
		if (crowd < smallest) {
			best = node;
			smallest = crowd;
		}
	}
	return best;
}

static unsigned int find_idle_cpu(const struct change *change)
{
	unsigned int cpu;

	for_each_cpu(cpu, change->cell->cpus) {
		if (!cpumask_test_cpu((int)cpu, change->lost) &&
		    !nodes_use_cpu(change->cell->nodes, cpu))
			break;
	}
	return cpu;
}

static int relocate(struct cell *cell, struct cloister_request *request,
		    int (*how)(struct cell *cell, struct cloister_place_request *place), u32 node,
		    u32 target)
{
	struct cloister_place_request place = { *request, node, target };
	int error = how(cell, &place);

	*request = place.request;
	return error;
}

static int vacate(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	int error = 0;

	for (u32 node = 0; !error && node < cell->nodes->count; node++) {
		const struct node *leaving = &cell->nodes->node[node];
		unsigned int idle;

		if (leaving->host != node || !cpumask_test_cpu((int)leaving->cpu, change->lost))
			continue;
		idle = find_idle_cpu(change);
		error = idle < nr_cpu_ids ? relocate(cell, request, nodes_move, node, idle)
					  : relocate(cell, request, nodes_park, node,
						     choose_host(change, node));
	}
	return error;
}

static int populate(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	unsigned int cpu;

	for_each_cpu(cpu, change->gained) {
		u32 node = choose_guest(cell->nodes);
		int error;

		if (node == NO_NODE || nodes_use_cpu(cell->nodes, cpu))
			continue;
		error = relocate(cell, request, nodes_move, node, cpu);
		if (error)
			return error;
		mutex_lock(&cell->state_lock);
		cell->nodes->node[node].unparked_by_resize = true;
		mutex_unlock(&cell->state_lock);
	}
	return 0;
}

int nodes_check_lending(const struct nodes *nodes, struct cloister_request *request)
{
	if (identity_of(nodes->node[0].kernel)->flags & CLOISTER_KERNEL_LENDS)
		return 0;
	return refuse(request, CLOISTER_REFUSAL_NO_LENDING, 0);
}

static int set_memory(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	const struct flight flight = {
		.request = { .operation = CLOISTER_OPERATION_SET_MEMORY,
			     .slot = cell->nodes->node[0].slot,
			     .target = change->wanted_pages },
		.kernel = cell->nodes->node[0].kernel,
		.cpu = cell->nodes->node[0].cpu,
	};
	int error = mailbox_ask(cell, request, &flight, DEFAULT_TIMEOUT_MS);

	if (!error)
		change->used_pages = cell->nodes->mailbox.answer.pages;
	return error;
}

static void release_idle(struct change *change, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (!nodes_use_cpu(change->cell->nodes, cpu))
			cpumask_set_cpu(cpu, change->released);
	}
}

static bool changes_memory(const struct change *change)
{
	return change->wanted_pages != change->old_pages ||
	       change->cell->pages != change->old_pages;
}

/* Idle CPUs come and go without a word, which even a sealed or stuck cell allows. */
static bool concerns_kernels(const struct change *change)
{
	const struct nodes *nodes = change->cell->nodes;
	unsigned int cpu;

	for_each_cpu(cpu, change->lost) {
		if (nodes_use_cpu(nodes, cpu))
			return true;
	}
	return changes_memory(change) ||
	       (!cpumask_empty(change->gained) && choose_guest(nodes) != NO_NODE);
}

int nodes_resize(struct change *change, struct cloister_request *request)
{
	int error = 0;

	if (concerns_kernels(change)) {
		error = mailbox_open(change->cell, request);
		if (!error && changes_memory(change))
			error = set_memory(change, request);
		error = error ?: vacate(change, request) ?: populate(change, request);
	}
	release_idle(change, change->lost);
	if (error)
		release_idle(change, change->gained);
	return error;
}
