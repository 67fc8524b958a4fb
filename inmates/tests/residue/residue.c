// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks for whatever the last owner left in memory and in every CPU, and then leaves as much as it
 * can for the next. With `again` it also inspects its own litter, which shows that it can see it.
 */
#include "residue.h"

static unsigned int cpus_littered;

static void count_cpu(void)
{
	__atomic_add_fetch(&cpus_littered, 1, __ATOMIC_RELEASE);
}

static void litter_other_cpu(void)
{
	litter_cpu();
	litter_and_hang(count_cpu);
}

static void announce(void)
{
	printf("littered\n");
}

int main(void)
{
	inspect_entry_state();
	inspect_memory();
	on_each_cpu(inspect_cpu);
	printf("inspected\n");

	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++) {
		cpu_start(cpu, litter_other_cpu);
		expect_soon(cpus_littered == cpu);
	}
	litter_memory();
	litter_cpu();
	if (argument_given("again")) {
		inspect_memory();
		inspect_cpu();
	}
	litter_and_hang(announce);
}
