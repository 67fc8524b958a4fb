// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves 2 MiB pages between Linux's allocator and the pool. Root always keeps a reserve, and a page
 * is freed only after the hypervisor has given it back.
 */
#include "driver.h"
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#define CELL_PAGE_ORDER get_order(CLOISTER_PAGE_SIZE)

/* Root's reserve is this share of its memory, within these bounds. */
#define RESERVE_DIVISOR 16
#define RESERVE_LEAST	((u64)SZ_128M)
#define RESERVE_MOST	((u64)SZ_2G)

static struct page_batch *batch; /* under pool_lock */

int memory_start(void)
{
	batch = kmalloc(sizeof(*batch), GFP_KERNEL);
	return batch ? 0 : -ENOMEM;
}

void memory_stop(void)
{
	kfree(batch);
}

static u64 reserve_bytes(void)
{
	return clamp_t(u64, totalram_pages() * PAGE_SIZE / RESERVE_DIVISOR, RESERVE_LEAST,
		       RESERVE_MOST);
}

static u64 bytes_beyond(u64 reserve)
{
	u64 available = si_mem_available() * PAGE_SIZE;

	return available > reserve ? available - reserve : 0;
}

u64 memory_spare_pages(void)
{
	return bytes_beyond(reserve_bytes()) / CLOISTER_PAGE_SIZE;
}

/* What is free there, and the cache of files. */
u64 memory_spare_pages_on(int node)
{
	const struct pglist_data *data = NODE_DATA(node);
	long frames;

	if (!data)
		return 0;
	frames = atomic_long_read(&data->vm_stat[NR_INACTIVE_FILE]) +
		 atomic_long_read(&data->vm_stat[NR_ACTIVE_FILE]);
	for (unsigned int zone = 0; zone < ZONE_MOVABLE; zone++)
		frames += atomic_long_read(&data->node_zones[zone].vm_stat[NR_FREE_PAGES]);
	return min_t(u64, max(frames, 0L) >> CELL_PAGE_ORDER, memory_spare_pages());
}

/* Images may use half the reserve, so that a cell that took all the rest can still be loaded. */
bool memory_can_keep(u64 bytes)
{
	return bytes <= bytes_beyond(reserve_bytes() / 2);
}

const struct page_batch *memory_move_batch(struct list_head *from, struct list_head *to, u64 most)
{
	batch->count = 0;
	while (batch->count < min_t(u64, most, CLOISTER_MAX_BATCH) && !list_empty(from)) {
		struct page *page = list_first_entry(from, struct page, lru);

		batch->pages[batch->count++] = page_to_phys(page);
		list_move_tail(&page->lru, to);
	}
	return batch;
}

static void allocate_pages(struct list_head *to, u64 most, int node)
{
	gfp_t flags = GFP_GENTLE | (node == NUMA_NO_NODE ? 0 : __GFP_THISNODE);

	for (u64 count = 0; count < most && memory_spare_pages(); count++) {
		struct page *page = alloc_pages_node(node, flags, CELL_PAGE_ORDER);

		if (!page)
			return;
		list_add_tail(&page->lru, to);
		cond_resched();
	}
}

static void release_pages_to_linux(struct list_head *pages)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, pages, lru) {
		list_del(&page->lru);
		__free_pages(page, CELL_PAGE_ORDER);
	}
}

long memory_take_from_root(struct cloister_request *request, struct list_head *to, u64 most,
			   int node)
{
	LIST_HEAD(allocated);
	LIST_HEAD(batched);
	int error;

	allocate_pages(&allocated, min_t(u64, most, CLOISTER_MAX_BATCH), node);
	if (!memory_move_batch(&allocated, &batched, most)->count)
		return 0;
	error = hypervisor_ask(
		request, HYPERCALL(PAGES_DONATE, hypervisor_buffer(batch->pages), batch->count));
	if (error) {
		release_pages_to_linux(&batched);
		return error;
	}
	list_splice_tail(&batched, to);
	return batch->count;
}

void memory_return_to_root(struct list_head *from, u64 count)
{
	while (count && !list_empty(from)) {
		LIST_HEAD(batched);

		count -= memory_move_batch(from, &batched, count)->count;
		if (hypervisor_tell(HYPERCALL(PAGES_RECLAIM, hypervisor_buffer(batch->pages),
					      batch->count)))
			release_pages_to_linux(&batched);
		cond_resched();
	}
}

bool memory_scrub(struct page *page)
{
	cond_resched();
	return hypervisor_tell(HYPERCALL(PAGE_SCRUB, page_to_phys(page)));
}

static int move_to_tables(struct cloister_request *request, u32 cell_id, struct page *page,
			  hpa_t *list)
{
	int error;

	*list = page_to_phys(page);
	error = hypervisor_ask(request, HYPERCALL(PAGES_DONATE, hypervisor_buffer(list), 1));
	if (!error) {
		memory_scrub(page);
		error = hypervisor_ask(request, HYPERCALL(CELL_ADD_TABLES, cell_id, *list));
		if (!error ||
		    !hypervisor_tell(HYPERCALL(PAGES_RECLAIM, hypervisor_buffer(list), 1)))
			return error;
	}
	__free_pages(page, CELL_PAGE_ORDER);
	return error;
}

/* It may draw on root's reserve, so that a cell which took all the rest can still restart. */
int memory_give_tables(struct cloister_request *request, u32 cell_id, struct list_head *tables)
{
	hpa_t *list = kmalloc(sizeof(*list), GFP_KERNEL);
	struct page *page = list ? alloc_pages(GFP_GENTLE, CELL_PAGE_ORDER) : NULL;
	int error = page ? move_to_tables(request, cell_id, page, list) : -ENOMEM;

	if (!error)
		list_add_tail(&page->lru, tables);
	kfree(list);
	return error;
}
