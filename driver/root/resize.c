// SPDX-License-Identifier: GPL-2.0-only
/* Gives a cell more CPUs, which wait until it starts them, and takes idle ones away. */
#include "nodes.h"
#include <linux/uaccess.h>

static void move_to_pool(struct cell *cell, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (!hypervisor_tell(HYPERCALL(CELL_REMOVE_CPU, cell->id, cpus_apic_id(cpu))))
			continue;
		cpus_set_owner(cpu, CLOISTER_OWNER_POOL);
		cpumask_clear_cpu((int)cpu, cell->cpus);
	}
	mutex_lock(&cell->state_lock);
	if (!cpumask_test_cpu((int)cell->boot_cpu, cell->cpus))
		cell->boot_cpu = cpumask_first(cell->cpus);
	mutex_unlock(&cell->state_lock);
}

/* All of them, or none. */
static int move_to_cell(struct cell *cell, struct cloister_request *request, struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		int error = cell_extend(cell, request,
					HYPERCALL(CELL_ADD_CPU, cell->id, cpus_apic_id(cpu)));

		if (error) {
			cpumask_and(cpus, cpus, cell->cpus);
			move_to_pool(cell, cpus);
			return error;
		}
		cpus_set_owner(cpu, cell->id);
		cpumask_set_cpu(cpu, cell->cpus);
	}
	return 0;
}

/* The caller holds pool_lock, so the cell cannot be destroyed meanwhile. */
static int add_cpus(struct cell *cell, struct cloister_cpus_request *change, struct cpumask *cpus)
{
	const struct pool_level *before = pool_mark();
	int error = cpus_read_available(&change->request, change->cpus, cpus, NULL);

	if (!error)
		error = pool_fill(&change->request, cpus, 0, 0);
	if (!error) {
		mutex_lock(&cell->operation_lock);
		error = move_to_cell(cell, &change->request, cpus);
		mutex_unlock(&cell->operation_lock);
	}
	pool_settle(before);
	return error;
}

/* Of a running cell without nodes, the driver cannot tell which CPUs are idle. */
static bool is_idle(const struct cell *cell, unsigned int cpu)
{
	return cell->state != CLOISTER_STATE_RUNNING ||
	       (cell->nodes && cell->nodes->count && !nodes_use_cpu(cell->nodes, cpu));
}

static int read_idle_cpus(const struct cell *cell, struct cloister_cpus_request *change,
			  struct cpumask *cpus)
{
	const u32 __user *numbers = u64_to_user_ptr(change->cpus.address);

	if (change->cpus.count >= cpumask_weight(cell->cpus))
		return -EINVAL;
	for (u64 i = 0; i < change->cpus.count; i++) {
		u32 cpu;

		if (copy_from_user(&cpu, &numbers[i], sizeof(cpu)))
			return -EFAULT;
		if (cpu >= nr_cpu_ids || !cpumask_test_cpu((int)cpu, cell->cpus))
			return -EINVAL;
		if (!is_idle(cell, cpu))
			return refuse(&change->request, CLOISTER_REFUSAL_CPU_HAS_NODE, cpu);
		cpumask_set_cpu(cpu, cpus);
	}
	return 0;
}

static int remove_cpus(struct cell *cell, struct cloister_cpus_request *change,
		       struct cpumask *cpus)
{
	struct pool_level *level = pool_mark();
	int error;

	mutex_lock(&cell->operation_lock);
	run_notice_stop(cell);
	error = read_idle_cpus(cell, change, cpus);
	if (!error)
		move_to_pool(cell, cpus);
	mutex_unlock(&cell->operation_lock);
	if (error)
		return error;
	pool_raise_to_target(level, cpus);
	pool_settle(level);
	return 0;
}

int cell_resize(struct cell *cell, unsigned int command, struct cloister_cpus_request *change)
{
	cpumask_var_t cpus;
	int error;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	error = cell_lock(cell, &pool_lock, &change->request);
	if (!error) {
		error = command == CLOISTER_CELL_ADD_CPUS ? add_cpus(cell, change, cpus)
							  : remove_cpus(cell, change, cpus);
		mutex_unlock(&pool_lock);
	}
	free_cpumask_var(cpus);
	return error;
}
