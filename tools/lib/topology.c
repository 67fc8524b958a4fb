// SPDX-License-Identifier: GPL-2.0-only
/* Chooses CPUs. Nothing here talks to the driver. */
#include <limits.h>
#include <stdlib.h>

#include "topology.h"

/* What it takes to get a CPU or a core, cheapest first. */
enum cost {
	COST_IN_POOL,
	COST_PARTLY_IN_POOL,
	COST_FROM_ROOT,
	COST_UNAVAILABLE,
};

const struct cloister_cpu *topology_find(const struct topology *topology, uint32_t number)
{
	for (size_t i = 0; i < topology->count; i++)
		if (topology->cpus[i].number == number)
			return &topology->cpus[i];
	return NULL;
}

bool cpu_is_free(const struct cloister_cpu *cpu)
{
	return cpu->owner == CLOISTER_OWNER_POOL ||
	       (cpu->owner == CLOISTER_ROOT_ID && cpu->number != ROOT_BOOT_CPU);
}

struct cpu_set topology_free_cpus(const struct topology *topology)
{
	struct cpu_set set = { 0 };

	for (size_t i = 0; i < topology->count; i++)
		if (cpu_is_free(&topology->cpus[i]))
			cpu_set_add(&set, topology->cpus[i].number);
	return set;
}

struct cpu_set topology_cpus_of(const struct topology *topology, uint32_t owner)
{
	struct cpu_set set = { 0 };

	for (size_t i = 0; i < topology->count; i++)
		if (topology->cpus[i].owner == owner)
			cpu_set_add(&set, topology->cpus[i].number);
	return set;
}

static enum cost cpu_cost(const struct cloister_cpu *cpu)
{
	if (!cpu_is_free(cpu))
		return COST_UNAVAILABLE;
	return cpu->owner == CLOISTER_OWNER_POOL ? COST_IN_POOL : COST_FROM_ROOT;
}

static enum cost core_cost(const struct topology *topology, const struct cloister_cpu *cpu)
{
	enum cost cost = cpu_cost(cpu);

	for (size_t i = 0; i < topology->count; i++) {
		const struct cloister_cpu *sibling = &topology->cpus[i];

		if (sibling->core != cpu->core)
			continue;
		if (!cpu_is_free(sibling))
			return COST_UNAVAILABLE;
		if (cpu_cost(sibling) != cost)
			cost = COST_PARTLY_IN_POOL;
	}
	return cost;
}

struct choice {
	const struct topology *topology;
	enum core_sharing sharing;
	struct cpu_set *chosen;
	uint32_t wanted, taken;
	const struct cloister_cpu *same_node, *same_speed; /* as these, unless they are NULL */
	enum cost cost;					   /* of the dearest so far */
	bool only_threaded;
};

/* Even where cores may be shared, taking siblings together leaves more cores whole. */
static void take_from_core(struct choice *choice, uint32_t core, enum cost cost)
{
	for (size_t i = choice->topology->count; i--;) {
		const struct cloister_cpu *cpu = &choice->topology->cpus[i];

		if (cpu->core != core)
			continue;
		if (choice->sharing == SHARED_CORES &&
		    (choice->taken == choice->wanted || cpu_cost(cpu) != cost))
			continue;
		cpu_set_add(choice->chosen, cpu->number);
		choice->taken++;
	}
}

static uint32_t thread_count(const struct topology *topology, uint32_t core)
{
	uint32_t count = 0;

	for (size_t i = 0; i < topology->count; i++)
		count += topology->cpus[i].core == core;
	return count;
}

static bool core_fits(const struct choice *choice, uint32_t core)
{
	uint32_t threads;

	if (choice->sharing != EXACT_CORES)
		return true;
	threads = thread_count(choice->topology, core);
	return threads <= choice->wanted - choice->taken && (threads > 1 || !choice->only_threaded);
}

static void take_at_cost(struct choice *choice, enum cost cost)
{
	for (size_t i = choice->topology->count; i-- && choice->taken < choice->wanted;) {
		const struct cloister_cpu *cpu = &choice->topology->cpus[i];

		if (cpu_set_has(choice->chosen, cpu->number) ||
		    (choice->same_node && cpu->numa_node != choice->same_node->numa_node) ||
		    (choice->same_speed && cpu->efficient != choice->same_speed->efficient))
			continue;
		if (cost == (choice->sharing == SHARED_CORES ? cpu_cost(cpu)
							     : core_cost(choice->topology, cpu)) &&
		    core_fits(choice, cpu->core))
			take_from_core(choice, cpu->core, cost);
	}
}

static bool take_more(struct choice *choice)
{
	for (choice->cost = COST_IN_POOL; choice->cost < COST_UNAVAILABLE; choice->cost++) {
		take_at_cost(choice, choice->cost);
		if (choice->taken >= choice->wanted)
			return true;
	}
	return false;
}

static bool take(struct choice *choice)
{
	bool done;

	*choice->chosen = (struct cpu_set){ 0 };
	choice->taken = 0;
	/* For an exact count, cores of one thread are kept to fill what the others leave. */
	choice->only_threaded = choice->sharing == EXACT_CORES;
	done = choice->only_threaded && take_more(choice);
	choice->only_threaded = false;
	return done || take_more(choice);
}

/* What is wrong with a choice of one node. Each fault outweighs all that follow it. */
static unsigned int drawbacks(const struct choice *choice)
{
	const struct aim *aim = &choice->topology->aim;
	const bool faults[] = {
		aim->strength != NODE_ANY && choice->same_node->numa_node != aim->node,
		choice->same_node->node_memory < aim->memory,
		!choice->same_speed,
		choice->cost != COST_IN_POOL,
		choice->same_speed && choice->same_speed->efficient,
	};
	unsigned int weight = 0;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		weight = 2 * weight + faults[i];
	return weight;
}

static bool is_last_of_its_kind(const struct topology *topology, const struct cloister_cpu *cpu)
{
	for (const struct cloister_cpu *later = cpu + 1; later < topology->cpus + topology->count;
	     later++)
		if (later->numa_node == cpu->numa_node && later->efficient == cpu->efficient)
			return false;
	return true;
}

static bool take_from_best_node(struct choice choice)
{
	const struct topology *topology = choice.topology;
	unsigned int fewest = UINT_MAX;
	struct choice best;

	for (size_t i = topology->count; i--;) {
		const struct cloister_cpu *cpu = &topology->cpus[i];

		if (!is_last_of_its_kind(topology, cpu) ||
		    (topology->aim.strength == NODE_REQUIRED &&
		     cpu->numa_node != topology->aim.node))
			continue;
		choice.same_node = choice.same_speed = cpu;
		if (!take(&choice)) {
			choice.same_speed = NULL;
			if (!take(&choice))
				continue;
		}
		if (drawbacks(&choice) < fewest) {
			fewest = drawbacks(&choice);
			best = choice;
		}
	}
	return fewest != UINT_MAX && take(&best);
}

bool topology_choose(const struct topology *topology, uint32_t count, enum core_sharing sharing,
		     struct cpu_set *chosen, struct error *error)
{
	struct choice choice = { topology, sharing, chosen, .wanted = count };
	struct cpu_set free_cpus;

	if (take_from_best_node(choice) ||
	    (topology->aim.strength != NODE_REQUIRED && take(&choice)))
		return true;

	free_cpus = topology_free_cpus(topology);
	if (topology->aim.strength == NODE_REQUIRED && take(&choice))
		return fail(error,
			    "NUMA node %u has too few free CPUs for %u (free on all nodes: %s)",
			    topology->aim.node, count, cpu_set_describe(&free_cpus).text);
	if (cpu_set_count(&free_cpus) >= count)
		return fail(
			error,
			"too few whole cores are free for %u CPU%s (free: %s); add share-cores to accept SMT siblings of other cells' CPUs",
			count, plural(count), cpu_set_describe(&free_cpus).text);
	return fail(
		error,
		"too few CPUs are free for %u more (free: %s); root keeps CPU %d, so ask for fewer or destroy a cell",
		count, cpu_set_describe(&free_cpus).text, ROOT_BOOT_CPU);
}

void topology_release(struct topology *topology)
{
	free(topology->cpus);
	*topology = (struct topology){ 0 };
}
