// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves CPUs and memory between the pool and a cell that exists, and asks the cell nothing. A new
 * CPU waits until the cell starts it.
 */
#include "resize.h"
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

u64 holdings_cpu_time(const struct cell *cell, u64 now)
{
	return cell->owned_cpu_ns + (now - cell->counted_at) * cpumask_weight(cell->cpus);
}

static void note_cpu(struct cell *cell, unsigned int cpu, bool owned)
{
	u64 now;

	mutex_lock(&cell->state_lock);
	now = ktime_get_ns();
	cell->owned_cpu_ns = holdings_cpu_time(cell, now);
	cell->counted_at = now;
	cpus_set_owner(cpu, owned ? cell->id : CLOISTER_OWNER_POOL);
	assign_bit(cpu, cpumask_bits(cell->cpus), owned);
	if (!cpumask_test_cpu((int)cell->boot_cpu, cell->cpus))
		cell->boot_cpu = cpumask_first(cell->cpus);
	mutex_unlock(&cell->state_lock);
}

void holdings_remove_cpus(struct cell *cell, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (cpus_owner(cpu) == cell->id &&
		    hypervisor_tell(HYPERCALL(CELL_REMOVE_CPU, cell->id, cpus_apic_id(cpu))))
			note_cpu(cell, cpu, false);
	}
}

int holdings_add_cpus(struct cell *cell, struct cloister_request *request,
		      const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		int error = cell_extend(cell, request,
					HYPERCALL(CELL_ADD_CPU, cell->id, cpus_apic_id(cpu)));

		if (error) {
			holdings_remove_cpus(cell, cpus);
			return error;
		}
		note_cpu(cell, cpu, true);
	}
	return 0;
}

/* A cell that stands still will boot with all that it has, unless its image sets a bound. */
static u64 boot_pages_for(const struct cell *cell, u64 pages)
{
	if (!cell->image)
		return 0;
	if (cell->state == CLOISTER_STATE_RUNNING || cell->image->tables.memory_is_bounded)
		return min(cell->boot_pages, pages);
	return pages;
}

int holdings_set_memory(struct cell *cell, struct cloister_request *request, u64 pages)
{
	int error = 0;

	if (pages == cell->pages)
		return 0;
	if (cell->state != CLOISTER_STATE_RUNNING)
		functions_withdraw(cell); /* its next start wipes it, which they would prevent */
	pool_prefer_node_of(cell->boot_cpu, cell->local_memory_only);
	if (pages > cell->pages)
		error = pool_fill(request, cpu_none_mask, pages - cell->pages, 0)
				?: cell_give_memory(cell, request, pages);
	else
		error = cell_take_memory(cell, request, pages);
	cell_count_remote_pages(cell);

	mutex_lock(&cell->state_lock);
	cell->pages = cell->pages_mapped;
	cell->boot_pages = boot_pages_for(cell, cell->pages);
	mutex_unlock(&cell->state_lock);
	return error;
}

int holdings_read_own_cpus(const struct cell *cell, struct cloister_array list,
			   struct cpumask *cpus)
{
	const u32 __user *numbers = u64_to_user_ptr(list.address);

	if (list.count >= cpumask_weight(cell->cpus))
		return -EINVAL;
	for (u64 i = 0; i < list.count; i++) {
		u32 cpu;

		if (copy_from_user(&cpu, &numbers[i], sizeof(cpu)))
			return -EFAULT;
		if (cpu >= nr_cpu_ids || !cpumask_test_cpu((int)cpu, cell->cpus))
			return -EINVAL;
		cpumask_set_cpu(cpu, cpus);
	}
	return 0;
}

static int add_idle_cpus(struct cell *cell, struct cloister_cpus_request *change,
			 struct cpumask *cpus)
{
	const struct pool_level *before = pool_mark();
	int error = cpus_read_available(&change->request, change->cpus, cpus, NULL);

	if (!error)
		error = pool_fill(&change->request, cpus, 0, 0);
	if (!error) {
		mutex_lock(&cell->operation_lock);
		error = holdings_add_cpus(cell, &change->request, cpus);
		mutex_unlock(&cell->operation_lock);
	}
	pool_settle(before);
	return error;
}

/* Of a running cell without nodes, the driver cannot tell which CPUs are idle. */
static int check_idle(const struct cell *cell, struct cloister_request *request,
		      const struct cpumask *cpus)
{
	unsigned int cpu;

	if (cell->state != CLOISTER_STATE_RUNNING)
		return 0;
	for_each_cpu(cpu, cpus) {
		if (!cell_has_nodes(cell) || nodes_use_cpu(cell->nodes, cpu))
			return refuse(request, CLOISTER_REFUSAL_CPU_HAS_NODE, cpu);
	}
	return 0;
}

static int remove_idle_cpus(struct cell *cell, struct cloister_cpus_request *change,
			    struct cpumask *cpus)
{
	struct pool_level *level = pool_mark();
	int error;

	if (cell->resizing)
		return refuse(&change->request, CLOISTER_REFUSAL_RESIZING, 0);
	mutex_lock(&cell->operation_lock);
	run_notice_stop(cell);
	error = holdings_read_own_cpus(cell, change->cpus, cpus)
			?: check_idle(cell, &change->request, cpus);
	if (!error)
		holdings_remove_cpus(cell, cpus);
	mutex_unlock(&cell->operation_lock);
	if (error)
		return error;
	pool_raise_to_target(level, cpus);
	pool_settle(level);
	return 0;
}

int holdings_change_idle_cpus(struct cell *cell, unsigned int command,
			      struct cloister_cpus_request *change)
{
	cpumask_var_t cpus;
	int error;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	error = cell_lock(cell, &pool_lock, &change->request);
	if (!error) {
		error = debug_check_free(cell, &change->request)
				?: (command == CLOISTER_CELL_ADD_CPUS
					    ? add_idle_cpus(cell, change, cpus)
					    : remove_idle_cpus(cell, change, cpus));
		mutex_unlock(&pool_lock);
	}
	free_cpumask_var(cpus);
	return error;
}
