// SPDX-License-Identifier: GPL-2.0-only
/* The driver moves nodes among the CPUs that a cell has. Choosing and fetching them is done here.
 */
#include "explain.h"
#include "nodes.h"
#include "resize.h"

static bool ask(struct core_cell *core, unsigned long code, struct cloister_request *request,
		struct error *error)
{
	return control_call(core->control, code, core->cell.config.name, request, error);
}

/* For what the driver would refuse too, but only after a CPU had been taken from root. */
static bool refuse(const struct core_cell *core, enum cloister_refusal refusal, uint64_t detail,
		   struct error *error)
{
	struct cloister_request request = core->cell.status.request;

	request.refusal = refusal;
	request.detail = detail;
	explain_refusal(&request, 0, error);
	return false;
}

bool core_cell_inspect(struct control *control, const char *name, struct core_cell *core,
		       struct error *error)
{
	struct cloister_list_request list = { .items = { (uintptr_t)core->nodes,
							 CLOISTER_MAX_NODES } };

	core->control = control;
	core->topology = (struct topology){ 0 };
	core->node_count = 0;
	if (!control_topology(control, &core->topology, error) ||
	    !cell_inspect(control, &core->topology, name, &core->cell, error))
		return false;
	if (!kind_has_nodes(core->cell.config.kind))
		return fail(error, "cell \"%s\" is of kind %s, and this is only for core cells",
			    name, kind_name(core->cell.config.kind));
	if (!ask(core, CLOISTER_NODES, &list.request, error))
		return list.request.refusal == CLOISTER_REFUSAL_STATE;
	core->node_count = list.items.count;
	return true;
}

void core_cell_release(struct core_cell *core)
{
	topology_release(&core->topology);
}

bool core_cell_check_running(const struct core_cell *core, struct error *error)
{
	uint32_t state = core->cell.status.state;

	if (core->node_count && state == CLOISTER_STATE_RUNNING)
		return true;
	return refuse(core, CLOISTER_REFUSAL_STATE,
		      state == CLOISTER_STATE_RUNNING ? CLOISTER_STATE_STOPPED : state, error);
}

static bool check_movable(const struct core_cell *core, uint32_t node, struct error *error)
{
	if (!core_cell_check_running(core, error))
		return false;
	if (core->cell.config.sealed)
		return refuse(core, CLOISTER_REFUSAL_SEALED, 0, error);
	return node < core->node_count ||
	       refuse(core, CLOISTER_REFUSAL_NO_NODE, core->node_count, error);
}

static bool is_idle(const struct core_cell *core, uint32_t cpu)
{
	for (uint32_t node = 0; node < core->node_count; node++)
		if (core->nodes[node].cpu == cpu)
			return false;
	return cpu_set_has(&core->cell.cpus, cpu);
}

static bool change_cpus(struct core_cell *core, unsigned long code, const struct cpu_set *cpus,
			struct error *error)
{
	struct buffer numbers = { 0 };
	struct cloister_cpus_request request = { .cpus = control_cpu_array(cpus, &numbers) };
	bool done = !request.cpus.count || ask(core, code, &request.request, error);

	buffer_free(&numbers);
	return done;
}

static bool choose_more(const struct core_cell *core, uint32_t count, struct cpu_set *chosen,
			struct error *error)
{
	return topology_choose(&core->topology, count,
			       core->cell.config.share_cores ? SHARED_CORES : WHOLE_CORES, chosen,
			       error);
}

static bool any_swapped(const struct swaps *swaps)
{
	for (size_t i = 0; i < swaps->count; i++)
		if (swaps->list[i].swapped)
			return true;
	return false;
}

bool kernel_swap(struct core_cell *core, struct cloister_swap_request *request, struct swaps *swaps,
		 struct error *error)
{
	bool done, kernel_failed;
	struct error cause;

	swaps->count = 0;
	request->swaps = (struct cloister_array){ (uintptr_t)swaps->list, CLOISTER_MAX_NODES };
	done = ask(core, CLOISTER_KERNEL_SWAP, &request->request, error);
	kernel_failed = cloister_kernel_failed(&request->request);
	/* After an early refusal, the count is still the room. */
	if (done || kernel_failed || request->swaps.count < CLOISTER_MAX_NODES)
		swaps->count = request->swaps.count;
	if (done)
		return true;

	cause = *error;
	if (request->request.refusal == CLOISTER_REFUSAL_NO_ANSWER && any_swapped(swaps))
		return fail(error, "earlier nodes keep the new kernel until a restart, since %s",
			    cause.text);
	if (!kernel_failed)
		return false;
	if (any_swapped(swaps))
		return fail(
			error,
			"%s and was rolled back, but the nodes before it keep it; see \"cloister node list\"",
			cause.text);
	return fail(error, "%s and was rolled back; the programs go on under the old one",
		    cause.text);
}

/* If the node does not move, the cell does not keep the CPUs that were fetched for it. */
static bool move_with(struct core_cell *core, struct cloister_place_request *place,
		      const struct cpu_set *fetched, struct error *error)
{
	struct error ignored;

	if (!change_cpus(core, CLOISTER_CELL_ADD_CPUS, fetched, error))
		return false;
	control_unlock(core->control);
	if (ask(core, CLOISTER_NODE_MOVE, &place->request, error))
		return true;
	change_cpus(core, CLOISTER_CELL_REMOVE_CPUS, fetched, &ignored);
	return false;
}

bool node_move(struct core_cell *core, struct cloister_place_request *place, struct error *error)
{
	struct cpu_set fetched = { 0 };

	if (!check_movable(core, place->node, error))
		return false;
	if (!cpu_set_has(&core->cell.cpus, place->target)) {
		if (!check_cpu_is_free(core->control, &core->topology, place->target, error))
			return false;
		cpu_set_add(&fetched, place->target);
	}
	return move_with(core, place, &fetched, error);
}

static uint32_t idle_cpu_for(const struct core_cell *core, const struct cloister_node *node)
{
	if (is_idle(core, node->own_cpu))
		return node->own_cpu;
	for_each_cpu(cpu, &core->cell.cpus)
		if (is_idle(core, cpu))
			return cpu;
	return ANY_CPU;
}

/* Scripts add a CPU and then unpark a node, which the resize has done by then. */
static bool was_unparked_by_resize(const struct core_cell *core, uint32_t node)
{
	struct cloister_usage_request usage;
	struct error ignored;

	return cell_usage(core->control, core->cell.config.name, 0, &usage, &ignored) &&
	       usage.unparked[node];
}

bool node_unpark(struct core_cell *core, struct cloister_place_request *place, struct error *error)
{
	struct cpu_set fetched = { 0 };
	const struct cloister_node *node;

	if (!check_movable(core, place->node, error))
		return false;
	node = &core->nodes[place->node];
	if (node->host == place->node && !was_unparked_by_resize(core, place->node))
		return fail(error, "node %u is not parked; it has CPU %u", place->node, node->cpu);
	if (node->host == place->node && place->target == ANY_CPU)
		place->target = node->cpu;
	if (place->target != ANY_CPU)
		return node_move(core, place, error);

	place->target = idle_cpu_for(core, node);
	if (place->target == ANY_CPU) {
		if (!choose_more(core, 1, &fetched, error))
			return false;
		place->target = cpu_set_next(&fetched, 0);
	}
	return move_with(core, place, &fetched, error);
}

bool node_park(struct core_cell *core, struct cloister_place_request *place, struct error *error)
{
	return ask(core, CLOISTER_NODE_PARK, &place->request, error);
}
