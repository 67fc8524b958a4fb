// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pool, through which every CPU and page passes between root and a cell.
 *
 * A change marks the pool's level, fills it with whatever is missing, and ends by settling it: at a
 * new level if all went well, at the mark if not. That one step undoes any amount of progress.
 * Whenever pool_lock is free, every page in the pool is clean.
 */
#include "driver.h"
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/suspend.h>

DEFINE_MUTEX(pool_lock);

static LIST_HEAD(clean_pages);
static LIST_HEAD(dirty_pages);
static u64 clean_count;
static u64 page_target, cpu_target;
static struct pool_level mark, wanted;
static cpumask_var_t chosen_cpus; /* as last set; a refill prefers them */
static bool root_is_suspending;

struct pool_level *pool_mark(void)
{
	unsigned int cpu;

	cpumask_clear(mark.cpus);
	for_each_present_cpu(cpu) {
		if (cpus_owner(cpu) == CLOISTER_OWNER_POOL)
			cpumask_set_cpu(cpu, mark.cpus);
	}
	mark.pages = clean_count;
	return &mark;
}

static void add_cpu_up_to_target(struct pool_level *level, unsigned int cpu)
{
	if (cpumask_weight(level->cpus) < cpu_target)
		cpumask_set_cpu(cpu, level->cpus);
}

void pool_raise_to_target(struct pool_level *level, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (cpumask_test_cpu((int)cpu, chosen_cpus))
			add_cpu_up_to_target(level, cpu);
	}
	for_each_cpu(cpu, cpus)
		add_cpu_up_to_target(level, cpu);
	level->pages = page_target;
}

static void scrub_dirty_pages(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &dirty_pages, lru) {
		list_del(&page->lru);
		if (memory_scrub(page)) {
			list_add_tail(&page->lru, &clean_pages);
			clean_count++;
		}
	}
}

void pool_settle(const struct pool_level *level)
{
	unsigned int cpu;

	scrub_dirty_pages();
	if (clean_count > level->pages) {
		memory_return_to_root(&clean_pages, clean_count - level->pages);
		clean_count = level->pages;
	}
	for_each_present_cpu(cpu) {
		if (cpus_owner(cpu) == CLOISTER_OWNER_POOL &&
		    !cpumask_test_cpu((int)cpu, level->cpus))
			cpus_return_to_root(cpu);
	}
}

static int refuse_memory(struct cloister_request *request, u64 pages, u64 overhead)
{
	return refuse(request, CLOISTER_REFUSAL_NO_MEMORY,
		      (pages - min(pages, overhead)) * CLOISTER_PAGE_SIZE);
}

static int fill_pages(struct cloister_request *request, u64 pages, u64 overhead)
{
	u64 needed = pages + overhead;
	u64 within_reach = clean_count + memory_spare_pages();

	if (needed > within_reach)
		return refuse_memory(request, within_reach, overhead);

	while (clean_count < needed) {
		long taken;

		if (fatal_signal_pending(current))
			return -EINTR;
		taken = memory_take_from_root(request, &dirty_pages, needed - clean_count);
		if (taken < 0)
			return (int)taken;
		if (!taken)
			return refuse_memory(request, clean_count, overhead);
		scrub_dirty_pages();
	}
	return 0;
}

int pool_fill(struct cloister_request *request, const struct cpumask *cpus, u64 pages, u64 overhead)
{
	unsigned int cpu;
	int error;

	if (root_is_suspending)
		return -EBUSY;
	/* Memory first: it is the likelier to be refused, and hotplug disturbs all of root. */
	error = fill_pages(request, pages, overhead);
	for_each_cpu(cpu, cpus) {
		if (!error && cpus_owner(cpu) == CLOISTER_ROOT_ID)
			error = cpus_take_from_root(request, cpu);
	}
	return error;
}

void pool_take_pages(struct list_head *to, u64 count)
{
	for (u64 i = 0; i < count; i++)
		list_move_tail(clean_pages.next, to);
	clean_count -= count;
}

void pool_put_pages(struct list_head *dirty)
{
	list_splice_tail_init(dirty, &dirty_pages);
}

static int set_locked(struct cloister_pool_request *set)
{
	const struct pool_level *before = pool_mark();
	int error = cpus_read_available(&set->request, set->cpus, wanted.cpus, NULL);

	if (error)
		return error;
	wanted.pages = set->memory / CLOISTER_PAGE_SIZE;
	error = pool_fill(&set->request, wanted.cpus, wanted.pages, 0);
	pool_settle(error ? before : &wanted);
	if (error)
		return error;
	cpumask_copy(chosen_cpus, wanted.cpus);
	WRITE_ONCE(page_target, wanted.pages);
	WRITE_ONCE(cpu_target, set->cpus.count);
	return 0;
}

int pool_set(struct cloister_pool_request *set)
{
	int error;

	if (set->memory % CLOISTER_PAGE_SIZE)
		return -EINVAL;
	if (mutex_lock_killable(&pool_lock))
		return -EINTR;
	error = set_locked(set);
	mutex_unlock(&pool_lock);
	return error;
}

int pool_report(struct cloister_info_request *info)
{
	info->spare_memory = memory_spare_pages() * CLOISTER_PAGE_SIZE;
	info->pool_memory_target = READ_ONCE(page_target) * CLOISTER_PAGE_SIZE;
	info->pool_cpu_target = READ_ONCE(cpu_target);
	return hypervisor_ask(&info->request, HYPERCALL(INFO, hypervisor_buffer(&info->machine)));
}

/* Every cell has a CPU, so this covers cells too. */
static bool root_owns_everything(void)
{
	unsigned int cpu;

	for_each_present_cpu(cpu) {
		if (cpus_owner(cpu) != CLOISTER_ROOT_ID)
			return false;
	}
	return !clean_count;
}

/* Sleep would cut the power under cells, and an image of root would lack what it has given away. */
static int guard_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	bool entering = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			event == PM_RESTORE_PREPARE;
	bool refused;

	mutex_lock(&pool_lock);
	refused = entering && !root_owns_everything();
	root_is_suspending = entering && !refused;
	mutex_unlock(&pool_lock);
	if (!refused)
		return NOTIFY_OK;
	pr_err("root cannot suspend or hibernate until every cell is destroyed and the pool is empty\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block sleep_guard = { .notifier_call = guard_sleep };

static void free_masks(void)
{
	free_cpumask_var(mark.cpus);
	free_cpumask_var(wanted.cpus);
	free_cpumask_var(chosen_cpus);
}

int pool_start(void)
{
	int error = -ENOMEM;

	if (zalloc_cpumask_var(&mark.cpus, GFP_KERNEL) &&
	    zalloc_cpumask_var(&wanted.cpus, GFP_KERNEL) &&
	    zalloc_cpumask_var(&chosen_cpus, GFP_KERNEL))
		error = register_pm_notifier(&sleep_guard);
	if (error)
		free_masks();
	return error;
}

void pool_stop(void)
{
	mutex_lock(&pool_lock);
	cpumask_clear(wanted.cpus);
	wanted.pages = 0;
	pool_settle(&wanted);
	mutex_unlock(&pool_lock);
	unregister_pm_notifier(&sleep_guard);
	free_masks();
}
