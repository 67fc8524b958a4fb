/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's CPUs with their owners, and the choice of CPUs for a cell or the pool. */
#ifndef TOOLS_TOPOLOGY_H
#define TOOLS_TOPOLOGY_H

#include <cloister/control.h>

#include "cpu_set.h"

#define ROOT_BOOT_CPU 0 /* Linux on x86 gives this number to the CPU that it booted on */

/* Where CPUs should come from. All zeroes is anywhere. */
struct aim {
	enum {
		NODE_ANY,
		NODE_PREFERRED,
		NODE_REQUIRED
	} strength;
	uint32_t node;
	uint64_t memory; /* that their NUMA node should have to spare */
};

struct topology {
	struct cloister_cpu *cpus; /* in rising order of their numbers, all below MAX_CPUS */
	size_t count;
	struct aim aim;
};

enum core_sharing {
	WHOLE_CORES,  /* SMT siblings stay together, so the count is rounded up */
	EXACT_CORES,  /* they stay together, in cores that add up to the count */
	SHARED_CORES, /* exactly the count */
};

const struct cloister_cpu *topology_find(const struct topology *topology, uint32_t number);
/* Could a new cell have it? */
bool cpu_is_free(const struct cloister_cpu *cpu);
struct cpu_set topology_free_cpus(const struct topology *topology);
struct cpu_set topology_cpus_of(const struct topology *topology, uint32_t owner);
/*
 * Chooses CPUs of one NUMA node and one speed if it can: from the pool first, and then from root's
 * highest numbers down.
 */
bool topology_choose(const struct topology *topology, uint32_t count, enum core_sharing sharing,
		     struct cpu_set *chosen, struct error *error);
void topology_release(struct topology *topology);

#endif
