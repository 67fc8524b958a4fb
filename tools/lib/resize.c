// SPDX-License-Identifier: GPL-2.0-only
/* Turns the sizes that a user wants into a plan, which the driver carries out whole. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include <cloister/nodes.h>

#include "cell.h"
#include "explain.h"
#include "resize.h"
#include "units.h"

#define RETRY_MS     50 /* while another resize of the cell is under way */
#define FINISH_TRIES 3

/* One of the cells that a resize changes, as it is before. */
struct party {
	const char *name;
	struct cell cell;
	struct cloister_usage_request usage;
	struct cpu_set busy; /* its CPUs that run nodes */
};

struct plan {
	struct control *control;
	const struct resize *resize;
	struct topology topology;
	struct party subject, donor;
	/* Of the cell that the driver asks first, which is the donor if there is one. */
	struct cpu_set gained, lost;
	struct cloister_resize_request request;
};

bool cell_usage(struct control *control, const char *name, uint32_t timeout_ms,
		struct cloister_usage_request *usage, struct error *error)
{
	*usage = (struct cloister_usage_request){ .timeout_ms = timeout_ms };
	return control_call(control, CLOISTER_CELL_USAGE, name, &usage->request, error);
}

static bool is_running(const struct party *party)
{
	return party->cell.status.state == CLOISTER_STATE_RUNNING;
}

/* A running cell is given nothing until it has shown that it listens. */
static bool greet(struct plan *plan, struct party *party, struct error *error)
{
	return cell_usage(plan->control, party->name, plan->resize->timeout_ms, &party->usage,
			  error);
}

static bool greet_both(struct plan *plan, struct error *error)
{
	return greet(plan, &plan->subject, error) &&
	       (!plan->resize->donor || greet(plan, &plan->donor, error));
}

static void find_busy_cpus(struct control *control, struct party *party)
{
	struct cloister_node nodes[CLOISTER_MAX_NODES];
	struct cloister_list_request list = { .items = { (uintptr_t)nodes, ARRAY_SIZE(nodes) } };
	struct error ignored;

	party->busy = (struct cpu_set){ 0 };
	if (!kind_has_nodes(party->cell.config.kind) ||
	    !control_call(control, CLOISTER_NODES, party->name, &list.request, &ignored))
		return;
	for (size_t node = 0; node < list.items.count; node++)
		cpu_set_add(&party->busy, nodes[node].cpu);
}

static bool inspect(struct plan *plan, struct party *party, struct error *error)
{
	if (!cell_inspect(plan->control, &plan->topology, party->name, &party->cell, error))
		return false;
	find_busy_cpus(plan->control, party);
	return true;
}

/* The CPUs of the cell that can leave it only together with this one. */
static struct cpu_set bound_to(const struct plan *plan, const struct cloister_cpu *cpu)
{
	struct cpu_set bound = { 0 };

	for (size_t i = 0; i < plan->topology.count; i++) {
		const struct cloister_cpu *other = &plan->topology.cpus[i];

		if (other == cpu || (plan->request.flags & CLOISTER_RESIZE_WHOLE_CORES &&
				     other->core == cpu->core && other->owner == cpu->owner))
			cpu_set_add(&bound, other->number);
	}
	return bound;
}

/* How gladly a cell parts with a CPU, most gladly first. */
enum reluctance {
	RELUCTANCE_IDLE,
	RELUCTANCE_BUSY,
	RELUCTANCE_FIRST_CPU, /* only a core cell can do without that */
	RELUCTANCE_NEVER,
};

static enum reluctance reluctance_of(const struct party *party, const struct cpu_set *cpus)
{
	bool has_nodes = kind_has_nodes(party->cell.config.kind), busy = false;
	bool first = cpu_set_has(cpus, party->cell.status.boot_cpu);

	for_each_cpu(cpu, cpus)
		busy |= cpu_set_has(&party->busy, cpu);
	if (first && !has_nodes)
		return RELUCTANCE_NEVER;
	if (!busy)
		return RELUCTANCE_IDLE;
	return first ? RELUCTANCE_FIRST_CPU : RELUCTANCE_BUSY;
}

/*
 * Chooses up to `most` of the cell's CPUs, and stops once it has `enough`. Highest numbers go
 * first, and one always stays.
 */
static void choose_lost(struct plan *plan, const struct party *party, uint32_t enough,
			uint32_t most)
{
	uint32_t taken = 0;

	most = MIN(most, cpu_set_count(&party->cell.cpus) - 1);
	for (enum reluctance level = RELUCTANCE_IDLE; level < RELUCTANCE_NEVER; level++) {
		for (size_t i = plan->topology.count; i-- && taken < enough;) {
			const struct cloister_cpu *cpu = &plan->topology.cpus[i];
			struct cpu_set bound;

			if (cpu->owner != party->cell.status.id ||
			    cpu_set_has(&plan->lost, cpu->number))
				continue;
			bound = bound_to(plan, cpu);
			if (reluctance_of(party, &bound) != level ||
			    taken + cpu_set_count(&bound) > most)
				continue;
			taken += cpu_set_count(&bound);
			for_each_cpu(sibling, &bound)
				cpu_set_add(&plan->lost, sibling);
		}
	}
}

/* On the NUMA node where the cell's memory is. */
static bool choose_gained(struct plan *plan, uint32_t count, struct error *error)
{
	enum core_sharing whole = plan->resize->is_exact ? EXACT_CORES : WHOLE_CORES;
	const struct cell *cell = &plan->subject.cell;

	plan->topology.aim = (struct aim){
		.strength = cell->config.placement.has_node ? NODE_REQUIRED : NODE_PREFERRED,
		.node = topology_find(&plan->topology, cell->status.boot_cpu)->numa_node,
	};
	return topology_choose(&plan->topology, count,
			       cell->config.share_cores ? SHARED_CORES : whole, &plan->gained,
			       error);
}

static bool plan_cpus(struct plan *plan, struct error *error)
{
	uint32_t present = cpu_set_count(&plan->subject.cell.cpus),
		 wanted = plan->resize->cpu_count;
	bool whole = plan->request.flags & CLOISTER_RESIZE_WHOLE_CORES;

	if (wanted < present && plan->resize->donor)
		return fail(error, "cell \"%s\" has %u CPUs, and can only grow from another cell",
			    plan->subject.name, present);
	if (wanted <= present) {
		choose_lost(plan, &plan->subject, present - wanted, present - wanted);
		return true;
	}
	if (!plan->resize->donor)
		return choose_gained(plan, wanted - present, error);
	choose_lost(plan, &plan->donor, wanted - present, MAX_CPUS);
	return cpu_set_count(&plan->lost) >= wanted - present ||
	       fail(error, "cell \"%s\" has %u CPU%s to spare, not %u; it keeps one%s",
		    plan->donor.name, cpu_set_count(&plan->lost),
		    plural(cpu_set_count(&plan->lost)), wanted - present, whole ? " core" : "");
}

/* Rounds up to a size that the cell can have. The block size is the cell's own word. */
static uint64_t whole_blocks(const struct party *party, uint64_t memory)
{
	uint64_t block = party->usage.block_size, end = cloister_memory_end(memory);

	if (!is_running(party) || party->cell.config.kind != KIND_LINUX ||
	    memory <= party->usage.boot_memory || memory == party->cell.status.memory)
		return memory;
	if (block < LINUX_BLOCK_SIZE || block > LARGEST_LINUX_BLOCK || !powerof2(block))
		block = LINUX_BLOCK_SIZE;
	return memory + (roundup(end, block) - end);
}

static bool check_memory(const struct party *party, uint64_t memory, struct error *error)
{
	const struct config *config = &party->cell.config;

	if (!kind_has_nodes(config->kind) || memory == party->cell.status.memory)
		return true;
	if (config->sealed && is_running(party))
		return fail(error, "cell \"%s\" is sealed, so stop it to resize its memory",
			    party->name);
	return memory <= CLOISTER_MAX_CORE_MEMORY ||
	       fail(error, "a core cell can have %s of memory at most",
		    size_format(CLOISTER_MAX_CORE_MEMORY).text);
}

static bool plan_transfer(struct plan *plan, uint64_t wanted, struct error *error)
{
	uint64_t present = plan->subject.cell.status.memory,
		 source = plan->donor.cell.status.memory;

	if (wanted < present)
		return fail(error, "cell \"%s\" has %s, and can only grow from another cell",
			    plan->subject.name, size_format(present).text);
	if (wanted - present >= source)
		return fail(error, "cell \"%s\" has only %s, so it cannot give %s",
			    plan->donor.name, size_format(source).text,
			    size_format(wanted - present).text);
	plan->request.memory = source - (wanted - present);
	if (whole_blocks(&plan->donor, plan->request.memory) != plan->request.memory)
		return fail(error,
			    "cell \"%s\" gives memory only in whole blocks of %s, and %s is none",
			    plan->donor.name, size_format(LINUX_BLOCK_SIZE).text,
			    size_format(wanted - present).text);
	return check_memory(&plan->donor, plan->request.memory, error);
}

/* The image of a cell that stands still may lie at the end of its memory, and then has to move. */
static bool make_room(struct plan *plan, const struct party *party, struct error *error)
{
	return is_running(party) || plan->request.memory >= party->usage.image_memory ||
	       cell_reload(plan->control, &plan->topology, &party->cell, plan->request.memory,
			   error);
}

static bool plan_memory(struct plan *plan, struct error *error)
{
	uint64_t wanted = plan->resize->is_exact
				  ? plan->resize->memory
				  : whole_blocks(&plan->subject, plan->resize->memory);

	if (!check_memory(&plan->subject, wanted, error))
		return false;
	if (plan->resize->donor)
		return plan_transfer(plan, wanted, error) && make_room(plan, &plan->donor, error);
	plan->request.memory = wanted;
	return make_room(plan, &plan->subject, error);
}

static bool make_plan(struct plan *plan, struct error *error)
{
	const struct resize *resize = plan->resize;

	topology_release(&plan->topology);
	plan->gained = plan->lost = (struct cpu_set){ 0 };
	plan->request = (struct cloister_resize_request){ .timeout_ms = resize->timeout_ms,
							  .flags = CLOISTER_RESIZE_IF_UNCHANGED,
							  .resizes = plan->subject.usage.resizes +
								     plan->donor.usage.resizes };
	if (!control_topology(plan->control, &plan->topology, error) ||
	    !inspect(plan, &plan->subject, error) ||
	    (resize->donor && !inspect(plan, &plan->donor, error)))
		return false;
	if (!plan->subject.cell.config.share_cores ||
	    (resize->donor && !plan->donor.cell.config.share_cores))
		plan->request.flags |= CLOISTER_RESIZE_WHOLE_CORES;
	if (resize->donor)
		memcpy(plan->request.heir, plan->subject.cell.status.request.cell,
		       sizeof(plan->request.heir));
	return (!resize->cpu_count || plan_cpus(plan, error)) &&
	       (!resize->memory || plan_memory(plan, error));
}

static bool begin(struct plan *plan, struct error *error)
{
	struct buffer gained = { 0 }, lost = { 0 };
	bool done = control_lock(plan->control, error) && make_plan(plan, error);

	plan->request.gained = control_cpu_array(&plan->gained, &gained);
	plan->request.lost = control_cpu_array(&plan->lost, &lost);
	done = done && control_call(plan->control, CLOISTER_RESIZE_BEGIN,
				    plan->resize->donor ?: plan->resize->cell,
				    &plan->request.request, error);
	control_unlock(plan->control);
	buffer_free(&gained);
	buffer_free(&lost);
	return done;
}

static bool begin_in_turn(struct plan *plan, struct error *error)
{
	int64_t give_up = now_ms() + plan->resize->timeout_ms;

	while (!begin(plan, error)) {
		if (plan->request.request.refusal != CLOISTER_REFUSAL_RESIZING ||
		    now_ms() > give_up)
			return false;
		poll(NULL, 0, RETRY_MS);
		if (!greet_both(plan, error))
			return false;
	}
	return true;
}

static bool finish(struct plan *plan, struct error *error)
{
	struct cloister_status_request status;
	struct cloister_request request = { 0 };
	struct error cause;

	/* Until the driver has named the cell it has not begun, and would at this program's end. */
	for (unsigned int tries = 0; tries < FINISH_TRIES && !*request.cell; tries++)
		if (control_call(plan->control, CLOISTER_RESIZE_FINISH, NULL, &request, error))
			return true;
	if (!control_status(plan->control, plan->resize->cell, &status, &cause))
		return false;
	cause = *error;
	return fail(error, "%s (\"%s\" now has %u CPU%s and %s)", cause.text, plan->resize->cell,
		    status.info.cpus, plural(status.info.cpus), size_format(status.memory).text);
}

bool cell_resize(struct control *control, const struct resize *resize, struct error *error)
{
	struct plan *plan;
	bool done;

	if (resize->donor && !strcmp(resize->donor, resize->cell))
		return fail(error, "a cell cannot grow from itself");
	plan = allocate(sizeof(*plan));
	plan->control = control;
	plan->resize = resize;
	plan->subject.name = resize->cell;
	plan->donor.name = resize->donor;
	done = greet_both(plan, error) && begin_in_turn(plan, error) && finish(plan, error);
	topology_release(&plan->topology);
	free(plan);
	return done;
}
