// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts, from inside Bochs, each CPU's VM exits by reason, and the instructions from each one up
 * to and including the next entry. The counts go to the file that BOCHS_METER names, if it is set,
 * which ci/benchmarks/meter.py reads while the machine runs.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bochs-hooks.h"

#define MAX_CPUS	   256
#define REASONS		   128
#define LOADS_IN_EACH_STAY 2

struct counts {
	uint64_t exits, instructions;
};

static struct counts (*record)[REASONS];

static struct cpu {
	const uint64_t *instructions;
	uint64_t left_at;
	unsigned int reason, loads_to_come;
} cpus[MAX_CPUS];

static void map_record(const char *path)
{
	size_t size = MAX_CPUS * sizeof(*record);
	int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (file < 0 || ftruncate(file, (off_t)size))
		err(EXIT_FAILURE, "%s", path);
	record = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (record == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	close(file);
}

void bochs_cpu_added(unsigned int cpu, const uint64_t *instructions)
{
	const char *path = getenv("BOCHS_METER");

	cpus[cpu].instructions = instructions;
	if (path && !record)
		map_record(path);
}

uint64_t bochs_instructions(void)
{
	uint64_t sum = 0;

	for (const struct cpu *cpu = cpus; cpu->instructions; cpu++)
		sum += *cpu->instructions;
	return sum;
}

void bochs_guest_left(unsigned int cpu, uint32_t reason)
{
	cpus[cpu].left_at = *cpus[cpu].instructions;
	cpus[cpu].reason = reason % REASONS;
	cpus[cpu].loads_to_come = LOADS_IN_EACH_STAY;
}

/* Bochs has counted the instruction that exited, and not yet the one that enters. */
void bochs_state_loaded(unsigned int cpu)
{
	struct cpu *self = &cpus[cpu];

	if (!record || !self->loads_to_come || --self->loads_to_come)
		return;
	record[cpu][self->reason].exits++;
	record[cpu][self->reason].instructions += *self->instructions - self->left_at;
}
