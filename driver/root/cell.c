// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making, loading and ending cells. Each step of building notes in the cell what it has added, so
 * one function, dismantle(), serves for a whole cell and for one that was refused half way.
 */
#include "cell.h"
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <cloister/console.h>

#define FIRST_TABLE_PAGES 1

static int config_read(struct config *config, struct cloister_array bytes)
{
	void *copy;

	if (bytes.count > CLOISTER_MAX_CONFIG_SIZE)
		return -E2BIG;
	copy = vmemdup_user(u64_to_user_ptr(bytes.address), bytes.count);
	if (IS_ERR(copy))
		return (int)PTR_ERR(copy);
	*config = (struct config){ copy, bytes.count };
	return 0;
}

static void cell_free(struct kref *references)
{
	struct cell *cell = container_of(references, struct cell, references);

	if (!cell->console_grant.size)
		console_ring_free(cell->console);
	nodes_free(cell->nodes);
	image_free(cell->image);
	kvfree(cell->config.bytes);
	free_cpumask_var(cell->cpus);
	kfree(cell);
}

void cell_put(struct cell *cell)
{
	kref_put(&cell->references, cell_free);
}

static struct cell *cell_new(const struct cloister_create_request *create)
{
	struct cell *cell = kzalloc(sizeof(*cell), GFP_KERNEL);

	if (!cell)
		return NULL;
	kref_init(&cell->references);
	strscpy(cell->name, create->request.cell, sizeof(cell->name));
	cell->pages = create->memory / CLOISTER_PAGE_SIZE;
	cell->local_memory_only = create->flags & CLOISTER_CREATE_LOCAL_MEMORY;
	cell->care = create->care;
	cell->sealed = create->flags & CLOISTER_CREATE_SEALED;
	cell->is_sharer = create->flags & CLOISTER_CREATE_SHARER;
	cell->state = CLOISTER_STATE_CREATED;
	INIT_LIST_HEAD(&cell->memory);
	INIT_LIST_HEAD(&cell->tables);
	INIT_LIST_HEAD(&cell->late_tables);
	mutex_init(&cell->node_request_lock);
	mutex_init(&cell->control.lock);
	INIT_LIST_HEAD(&cell->functions);
	mutex_init(&cell->operation_lock);
	mutex_init(&cell->state_lock);
	run_prepare(cell);

	cell->console = console_ring_new();
	if (cell->console && zalloc_cpumask_var(&cell->cpus, GFP_KERNEL))
		return cell;
	cell_put(cell);
	return NULL;
}

int cell_lock(struct cell *cell, struct mutex *lock, struct cloister_request *request)
{
	if (mutex_lock_killable(lock))
		return -EINTR;
	if (!cell->destroyed)
		return 0;
	mutex_unlock(lock);
	return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
}

static hpa_t take_table_page(struct cell *cell)
{
	pool_take_pages(&cell->tables, 1);
	return page_to_phys(list_last_entry(&cell->tables, struct page, lru));
}

static int add_tables_from_pool(struct cell *cell, struct cloister_request *request)
{
	int error = pool_fill(request, cpu_none_mask, 0, 1);
	LIST_HEAD(refused);

	if (error)
		return error;
	error = hypervisor_ask(request,
			       HYPERCALL(CELL_ADD_TABLES, cell->id, take_table_page(cell)));
	if (error) {
		list_move(cell->tables.prev, &refused);
		pool_put_pages(&refused);
		pool_scrub();
	}
	return error;
}

static int add_tables_from_root(struct cell *cell, struct cloister_request *request)
{
	return memory_give_tables(request, cell->id, &cell->late_tables);
}

static int extend(struct cell *cell, struct cloister_request *request, struct hypercall call,
		  int (*add_tables)(struct cell *cell, struct cloister_request *request))
{
	for (;;) {
		struct cloister_result result = hypervisor_try(call);
		int error;

		if (result.error != CLOISTER_ERROR_NO_TABLES)
			return hypervisor_verdict(request, result);
		error = add_tables(cell, request);
		if (error)
			return error;
	}
}

int cell_extend(struct cell *cell, struct cloister_request *request, struct hypercall call)
{
	return extend(cell, request, call, add_tables_from_pool);
}

int cell_extend_at_start(struct cell *cell, struct cloister_request *request, struct hypercall call)
{
	return extend(cell, request, call, add_tables_from_root);
}

static int add_to_hypervisor(struct cell *cell, struct cloister_create_request *create)
{
	u64 flags = create->flags & CLOISTER_CREATE_SEALED ? CLOISTER_CELL_SEALED : 0;
	struct cloister_result result =
		hypervisor_try(HYPERCALL(CELL_CREATE, take_table_page(cell), flags));

	if (!result.error)
		cell->id = result.value;
	return hypervisor_verdict(&create->request, result);
}

int cell_give_memory(struct cell *cell, struct cloister_request *request, u64 pages)
{
	struct page_batch *batch = kmalloc(sizeof(*batch), GFP_KERNEL);
	int error = batch ? 0 : -ENOMEM;
	LIST_HEAD(unmapped);
	LIST_HEAD(batched);

	pool_take_pages(&unmapped, pages - cell->pages_mapped);
	while (!error && !list_empty(&unmapped)) {
		/* A copy, since finding a page for tables takes a batch of its own. */
		*batch = *memory_move_batch(&unmapped, &batched, pages);
		error = cell_extend(cell, request,
				    HYPERCALL(CELL_ADD_MEMORY, cell->id,
					      hypervisor_buffer(batch->pages), batch->count));
		if (!error) {
			list_splice_tail_init(&batched, &cell->memory);
			cell->pages_mapped += batch->count;
		}
		cond_resched();
	}
	pool_put_pages(&batched);
	pool_put_pages(&unmapped);
	kfree(batch);
	return error;
}

int cell_take_memory(struct cell *cell, struct cloister_request *request, u64 pages)
{
	while (cell->pages_mapped > pages) {
		u64 count = min_t(u64, cell->pages_mapped - pages, CLOISTER_MAX_BATCH);
		int error = hypervisor_ask(request, HYPERCALL(CELL_REMOVE_MEMORY, cell->id, count));
		LIST_HEAD(removed);

		if (error)
			return error;
		for (u64 i = 0; i < count; i++)
			list_move(cell->memory.prev, &removed);
		pool_put_pages(&removed);
		cell->pages_mapped -= count;
		cond_resched();
	}
	return 0;
}

static int give_console(struct cell *cell, struct cloister_request *request)
{
	int error;

	cell->console_grant = (struct cloister_grant){
		.from = hypervisor_buffer(cell->console),
		.to = CLOISTER_CONSOLE_ADDRESS,
		.size = CLOISTER_CONSOLE_SIZE,
		.rights = CLOISTER_GRANT_WRITE,
	};
	error = cell_extend(
		cell, request,
		HYPERCALL(CELL_GRANT, cell->id, hypervisor_buffer(&cell->console_grant)));
	if (error)
		cell->console_grant.size = 0;
	return error;
}

static int give_cpus(struct cell *cell, struct cloister_request *request)
{
	unsigned int cpu;

	for_each_cpu(cpu, cell->cpus) {
		int error = cell_extend(cell, request,
					HYPERCALL(CELL_ADD_CPU, cell->id, cpus_apic_id(cpu)));

		if (error)
			return error;
		cpus_set_owner(cpu, cell->id);
	}
	return 0;
}

void cell_count_remote_pages(struct cell *cell)
{
	const struct page *page;
	u64 count = 0;

	list_for_each_entry(page, &cell->memory, lru)
		count += page_to_nid(page) != cpu_to_node(cell->boot_cpu);
	WRITE_ONCE(cell->remote_pages, count);
}

static int build(struct cell *cell, struct cloister_create_request *create)
{
	struct cloister_request *request = &create->request;
	int error;

	pool_prefer_node_of(cell->boot_cpu, cell->local_memory_only);
	error = pool_fill(request, cell->cpus, cell->pages, FIRST_TABLE_PAGES);

	if (!error)
		error = add_to_hypervisor(cell, create);
	if (!error)
		error = hypervisor_reserve(request, cell->id, &create->reservation);
	if (!error)
		error = cell_give_memory(cell, request, cell->pages);
	if (!error)
		error = give_console(cell, request);
	if (!error)
		error = give_cpus(cell, request);
	if (!error)
		error = ports_give(cell, request);
	if (!error)
		error = functions_give(cell, create);
	if (!error)
		error = links_give(cell, create);
	return error;
}

static void take_back_cpus(struct cell *cell)
{
	unsigned int cpu;

	for_each_cpu(cpu, cell->cpus) {
		if (cpus_owner(cpu) == cell->id &&
		    hypervisor_tell(HYPERCALL(CELL_REMOVE_CPU, cell->id, cpus_apic_id(cpu))))
			cpus_set_owner(cpu, CLOISTER_OWNER_POOL);
	}
}

static void take_back_console(struct cell *cell)
{
	if (cell->console_grant.size &&
	    hypervisor_tell(HYPERCALL(CELL_REVOKE, cell->id, cell->console_grant.to)))
		cell->console_grant.size = 0;
}

static void take_back_memory(struct cell *cell)
{
	struct cloister_request request;

	if (cell_take_memory(cell, &request, 0))
		pr_err("BUG: cell \"%s\" keeps memory, with error %u\n", cell->name,
		       request.hypervisor_error);
}

/* Puts all that the cell has into the pool, which the caller then settles. */
static void dismantle(struct cell *cell)
{
	if (cell->id != CLOISTER_ROOT_ID)
		hypervisor_tell(HYPERCALL(CELL_STOP, cell->id));
	functions_take_back(cell);
	links_take_back(cell);
	if (cell->id != CLOISTER_ROOT_ID) {
		take_back_cpus(cell);
		take_back_console(cell);
		take_back_memory(cell);
		hypervisor_tell(HYPERCALL(CELL_DESTROY, cell->id));
	}
	ports_release(cell);
	pool_put_pages(&cell->tables);
	pool_put_pages(&cell->late_tables);
}

static int create_locked(struct cell *cell, struct cloister_create_request *create)
{
	const struct pool_level *before = pool_mark();
	int error = registry_check_name(&create->request);

	if (!error)
		error = cpus_read_available(&create->request, create->cpus, cell->cpus,
					    &cell->boot_cpu);
	if (!error)
		error = functions_plan(cell, create);
	if (!error)
		error = ports_reserve(cell, create);
	if (!error)
		error = build(cell, create);
	if (error) {
		dismantle(cell);
		pool_settle(before);
		return error;
	}
	cell_count_remote_pages(cell);
	cell->counted_at = ktime_get_ns();
	registry_add(cell);
	events_announce();
	return 0;
}

int cell_create(struct client *client, struct cloister_create_request *create)
{
	struct cell *cell;
	int error;

	if (!create->cpus.count || !create->memory || create->memory % CLOISTER_PAGE_SIZE ||
	    create->flags & ~(u64)(CLOISTER_CREATE_SEALED | CLOISTER_CREATE_PROVISIONAL |
				   CLOISTER_CREATE_USER_BELLS | CLOISTER_CREATE_LOCAL_MEMORY |
				   CLOISTER_CREATE_SHARER))
		return -EINVAL;
	cell = cell_new(create);
	if (!cell)
		return -ENOMEM;
	if (create->flags & CLOISTER_CREATE_PROVISIONAL)
		cell->provisional_for = client;

	error = config_read(&cell->config, create->config);
	if (!error)
		error = mutex_lock_killable(&pool_lock);
	if (!error) {
		error = create_locked(cell, create);
		mutex_unlock(&pool_lock);
	}
	cell_put(cell);
	return error;
}

/* From here on no request reaches the cell. Returns false if another destroy came first. */
static bool retire(struct cell *cell)
{
	if (cell->destroyed)
		return false;
	mutex_lock(&cell->operation_lock);
	mutex_lock(&cell->state_lock);
	cell->destroyed = true;
	mutex_unlock(&cell->state_lock);
	mutex_unlock(&cell->operation_lock);
	registry_remove(cell);
	cancel_delayed_work_sync(&cell->attend);
	return true;
}

/* No signal interrupts this, since it also cleans up after a process that has been killed. */
int cell_destroy(struct cell *cell, struct cloister_request *request)
{
	struct pool_level *level;

	mutex_lock(&pool_lock);
	if (!retire(cell)) {
		mutex_unlock(&pool_lock);
		return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	}
	level = pool_mark();
	pool_raise_to_target(level, cell->cpus);
	dismantle(cell);
	pool_settle(level);
	mutex_unlock(&pool_lock);
	events_announce();
	return 0;
}

/* Leaves the image and config that the cell had before with the caller. */
static void swap_image(struct cell *cell, struct image **image, struct config *config)
{
	const struct cloister_boot_tables *tables = &(*image)->tables;

	run_notice_stop(cell);
	swap(cell->image, *image);
	mutex_lock(&cell->state_lock);
	swap(cell->config, *config);
	cell->image_pages = DIV_ROUND_UP(tables->least_memory, CLOISTER_PAGE_SIZE) ?: cell->pages;
	cell->boot_pages = min_not_zero(tables->memory / CLOISTER_PAGE_SIZE, cell->pages);
	if (cell->state != CLOISTER_STATE_RUNNING && !cell->rebooting)
		cell->state = CLOISTER_STATE_LOADED;
	mutex_unlock(&cell->state_lock);
	events_announce();
}

int cell_load(struct cell *cell, struct cloister_load_request *load)
{
	struct image *image = image_read(load, READ_ONCE(cell->pages) * CLOISTER_PAGE_SIZE);
	struct config config = {};
	int error;

	if (IS_ERR(image))
		return (int)PTR_ERR(image);
	error = config_read(&config, load->config);
	if (!error)
		error = cell_lock(cell, &cell->operation_lock, &load->request);
	if (!error) {
		swap_image(cell, &image, &config);
		mutex_unlock(&cell->operation_lock);
	}
	image_free(image);
	kvfree(config.bytes);
	return error;
}

int cell_read_config(struct cell *cell, struct cloister_list_request *list)
{
	size_t size = min_t(u64, cell->config.size, list->items.count);

	if (copy_to_user(u64_to_user_ptr(list->items.address), cell->config.bytes, size))
		return -EFAULT;
	list->items.count = cell->config.size;
	return 0;
}
