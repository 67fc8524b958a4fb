// SPDX-License-Identifier: GPL-2.0-only
/* Chooses CPUs. Nothing here talks to the driver. */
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

static void take_at_cost(struct choice *choice, enum cost cost)
{
	for (size_t i = choice->topology->count; i-- && choice->taken < choice->wanted;) {
		const struct cloister_cpu *cpu = &choice->topology->cpus[i];

		if (cpu_set_has(choice->chosen, cpu->number))
			continue;
		if (cost == (choice->sharing == WHOLE_CORES ? core_cost(choice->topology, cpu)
							    : cpu_cost(cpu)))
			take_from_core(choice, cpu->core, cost);
	}
}

bool topology_choose(const struct topology *topology, uint32_t count, enum core_sharing sharing,
		     struct cpu_set *chosen, struct error *error)
{
	struct choice choice = { topology, sharing, chosen, count, 0 };
	struct cpu_set free_cpus;

	*chosen = (struct cpu_set){ 0 };
	for (enum cost cost = COST_IN_POOL; cost < COST_UNAVAILABLE; cost++)
		take_at_cost(&choice, cost);
	if (choice.taken >= count)
		return true;

	free_cpus = topology_free_cpus(topology);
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
