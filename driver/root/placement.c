// SPDX-License-Identifier: GPL-2.0-only
/* Moves, parks and unparks nodes, among the CPUs that their cell has. */
#include "nodes.h"

static int relocate(struct cell *cell, struct cloister_place_request *place,
		    const struct flight *flight)
{
	int error = mailbox_ask(cell, &place->request, flight, DEFAULT_TIMEOUT_MS);

	if (!error)
		place->pause_ns = cell->nodes->mailbox.answer.pause_ns;
	return error;
}

/* A node that was parked takes its host's kernel along, which its own slot may not hold. */
static struct flight plan_move(const struct node *node, const struct cloister_place_request *place)
{
	bool loaded = node->in_slot == node->kernel;

	return (struct flight){
		.request = { .operation = CLOISTER_OPERATION_MOVE,
			     .node = place->node,
			     .slot = loaded ? node->slot : cloister_other_slot(node->slot),
			     .target = cpus_apic_id(place->target),
			     .kcb_version = identity_of(node->kernel)->kcb_version },
		.kernel = node->kernel,
		.cpu = place->target,
	};
}

int nodes_move(struct cell *cell, struct cloister_place_request *place)
{
	const struct nodes *nodes = cell->nodes;
	const struct node *node;
	struct flight flight;

	place->pause_ns = 0;
	if (place->node >= nodes->count)
		return refuse(&place->request, CLOISTER_REFUSAL_NO_NODE, nodes->count);
	node = &nodes->node[place->node];
	if (node->host == place->node && node->cpu == place->target)
		return 0;
	if (place->target >= nr_cpu_ids || !cpumask_test_cpu((int)place->target, cell->cpus))
		return refuse(&place->request, CLOISTER_REFUSAL_CPU_BUSY, place->target);
	if (nodes_use_cpu(nodes, place->target))
		return refuse(&place->request, CLOISTER_REFUSAL_CPU_HAS_NODE, place->target);

	flight = plan_move(node, place);
	return relocate(cell, place, &flight);
}

int nodes_check_host(const struct nodes *nodes, struct cloister_place_request *place, u32 host)
{
	const struct kernel *own = nodes->node[place->node].kernel;
	const struct kernel *hosts = nodes->node[host].kernel;

	if (host == place->node || place->target == place->node)
		return refuse(&place->request, CLOISTER_REFUSAL_OWN_HOST, place->node);
	if (!kernel_hosts(hosts))
		return refuse(&place->request, CLOISTER_REFUSAL_NO_HOSTING, host);
	if (identity_of(hosts)->kcb_version != identity_of(own)->kcb_version)
		return refuse(&place->request, CLOISTER_REFUSAL_HOST_VERSION, host);
	return 0;
}

int nodes_park(struct cell *cell, struct cloister_place_request *place)
{
	const struct nodes *nodes = cell->nodes;
	struct flight flight;
	u32 host;
	int error;

	place->pause_ns = 0;
	if (max(place->node, place->target) >= nodes->count)
		return refuse(&place->request, CLOISTER_REFUSAL_NO_NODE, nodes->count);
	host = nodes->node[place->target].host;
	error = nodes_check_host(nodes, place, host);
	if (error || nodes->node[place->node].host == host)
		return error;

	flight = (struct flight){
		.request = { .operation = CLOISTER_OPERATION_PARK,
			     .node = place->node,
			     .slot = nodes->node[place->node].slot,
			     .target = host },
		.kernel = nodes->node[host].kernel,
		.cpu = nodes->node[host].cpu,
	};
	return relocate(cell, place, &flight);
}
