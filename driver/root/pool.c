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

DEFINE_MUTEX(pool_lock);

static LIST_HEAD(clean_pages);
static LIST_HEAD(dirty_pages);
static u64 clean_count;
static u64 page_target, cpu_target;
static struct pool_level mark, wanted;
static cpumask_var_t chosen_cpus; /* as last set; a refill prefers them */
static bool is_closed;
static u64 clean_on_node[MAX_NUMNODES];
static int preferred_node;
static bool only_preferred_node;

struct pool_level *pool_mark(void)
{
	unsigned int cpu;

	cpumask_clear(mark.cpus);
	for_each_present_cpu(cpu) {
		if (cpus_owner(cpu) == CLOISTER_OWNER_POOL)
			cpumask_set_cpu(cpu, mark.cpus);
	}
	mark.pages = clean_count;
	preferred_node = NUMA_NO_NODE;
	only_preferred_node = false;
	return &mark;
}

void pool_prefer_node_of(unsigned int cpu, bool strictly)
{
	preferred_node = num_online_nodes() > 1 ? cpu_to_node(cpu) : NUMA_NO_NODE;
	only_preferred_node = strictly;
}

u64 pool_pages_on(int node)
{
	return READ_ONCE(clean_on_node[node]);
}

static void count_clean(const struct page *page, int change)
{
	WRITE_ONCE(clean_on_node[page_to_nid(page)], clean_on_node[page_to_nid(page)] + change);
	clean_count += change;
}

/* Up to `count` of the newest clean pages on a node, or on any. Returns how many are missing. */
static u64 take_clean(struct list_head *to, u64 count, int node)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &clean_pages, lru) {
		if (!count)
			break;
		if (node != NUMA_NO_NODE && page_to_nid(page) != node)
			continue;
		list_move_tail(&page->lru, to);
		count_clean(page, -1);
		count--;
	}
	return count;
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

void pool_scrub(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &dirty_pages, lru) {
		list_del(&page->lru);
		if (memory_scrub(page)) {
			list_add(&page->lru, &clean_pages);
			count_clean(page, 1);
		}
	}
}

void pool_settle(const struct pool_level *level)
{
	unsigned int cpu;
	LIST_HEAD(surplus);

	pool_scrub();
	take_clean(&surplus, clean_count - min(clean_count, level->pages), NUMA_NO_NODE);
	memory_return_to_root(&surplus, U64_MAX);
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

/* Stops short, with no error, when root has no more there. */
static int draw_pages(struct cloister_request *request, const u64 *clean, u64 needed, int node)
{
	while (*clean < needed) {
		long taken;

		if (fatal_signal_pending(current))
			return -EINTR;
		taken = memory_take_from_root(request, &dirty_pages, needed - *clean, node);
		if (taken <= 0)
			return (int)taken;
		pool_scrub();
	}
	return 0;
}

static int draw_on_preferred_node(struct cloister_request *request, u64 pages, u64 overhead)
{
	const u64 *clean = &clean_on_node[preferred_node];
	int error = draw_pages(request, clean, pages + overhead, preferred_node);

	if (error || *clean >= pages + overhead || !only_preferred_node)
		return error;
	return refuse(request, CLOISTER_REFUSAL_NO_LOCAL_MEMORY,
		      (*clean - min(*clean, overhead)) * CLOISTER_PAGE_SIZE);
}

static int fill_pages(struct cloister_request *request, u64 pages, u64 overhead)
{
	u64 needed = pages + overhead;
	u64 within_reach = clean_count + memory_spare_pages();
	int error = 0;

	if (needed > within_reach)
		return refuse_memory(request, within_reach, overhead);
	if (preferred_node != NUMA_NO_NODE)
		error = draw_on_preferred_node(request, pages, overhead);
	if (!error)
		error = draw_pages(request, &clean_count, needed, NUMA_NO_NODE);
	if (!error && clean_count < needed)
		return refuse_memory(request, clean_count, overhead);
	return error;
}

int pool_fill(struct cloister_request *request, const struct cpumask *cpus, u64 pages, u64 overhead)
{
	unsigned int cpu;
	int error;

	if (is_closed)
		return -ESHUTDOWN;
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
	take_clean(to, take_clean(to, count, preferred_node), NUMA_NO_NODE);
}

void pool_put_pages(struct list_head *dirty)
{
	list_splice_tail_init(dirty, &dirty_pages);
}

/* So that they are the ones to go back to root. */
static void put_remote_pages_first(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &clean_pages, lru) {
		if (preferred_node != NUMA_NO_NODE && page_to_nid(page) != preferred_node)
			list_move(&page->lru, &clean_pages);
	}
}

static int set_locked(struct cloister_pool_request *set)
{
	const struct pool_level *before = pool_mark();
	int error = cpus_read_available(&set->request, set->cpus, wanted.cpus, NULL);

	if (error)
		return error;
	wanted.pages = set->memory / CLOISTER_PAGE_SIZE;
	if (set->cpus.count)
		pool_prefer_node_of(cpumask_last(wanted.cpus), false);
	error = pool_fill(&set->request, wanted.cpus, wanted.pages, 0);
	if (!error)
		put_remote_pages_first();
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

static void free_masks(void)
{
	free_cpumask_var(mark.cpus);
	free_cpumask_var(wanted.cpus);
	free_cpumask_var(chosen_cpus);
}

int pool_start(void)
{

	if (zalloc_cpumask_var(&mark.cpus, GFP_KERNEL) &&
	    zalloc_cpumask_var(&wanted.cpus, GFP_KERNEL) &&
	    zalloc_cpumask_var(&chosen_cpus, GFP_KERNEL))
		return 0;
	free_masks();
	return -ENOMEM;
}

void pool_close(void)
{
	mutex_lock(&pool_lock);
	is_closed = true;
	page_target = cpu_target = 0;
	cpumask_clear(wanted.cpus);
	wanted.pages = 0;
	pool_settle(&wanted);
	mutex_unlock(&pool_lock);
}

void pool_stop(void)
{
	pool_close();
	free_masks();
}
