// SPDX-License-Identifier: GPL-2.0-only
/*
 * One resize from beginning to end. No signal interrupts it once the cell has gained anything, and
 * closing the file finishes it, so it never stays half done; but every wait has an end.
 */
#include "resize.h"
#include <linux/slab.h>

struct resize {
	struct change own, heir; /* the heir's `cell` may be NULL */
	bool whole_cores;
};

static bool change_prepare(struct change *change, const char *name, u32 timeout_ms)
{
	change->cell = *name ? registry_find(name) : NULL;
	change->timeout_ms = timeout_ms;
	return zalloc_cpumask_var(&change->gained, GFP_KERNEL) &&
	       zalloc_cpumask_var(&change->lost, GFP_KERNEL) &&
	       zalloc_cpumask_var(&change->released, GFP_KERNEL);
}

static void change_release(struct change *change)
{
	if (change->cell)
		cell_put(change->cell);
	free_cpumask_var(change->gained);
	free_cpumask_var(change->lost);
	free_cpumask_var(change->released);
}

static void resize_free(struct resize *resize)
{
	change_release(&resize->own);
	change_release(&resize->heir);
	kfree(resize);
}

/* Makes a refusal name the heir. */
static int blame(struct cloister_request *request, const char *name, int error)
{
	if (error)
		strscpy_pad(request->cell, name, sizeof(request->cell));
	return error;
}

/* The caller holds pool_lock, as for all that follows down to resize_begin(). */
static int check_resizable(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	bool deaf;

	if (!cell || cell->destroyed)
		return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	if (cell->resizing)
		return refuse(request, CLOISTER_REFUSAL_RESIZING, 0);
	if (cell->hold)
		return debug_check_free(cell, request);
	mutex_lock(&cell->operation_lock);
	run_notice_stop(cell);
	deaf = cell->state == CLOISTER_STATE_RUNNING && !cell_has_nodes(cell) &&
	       !linux_has_control_link(cell);
	mutex_unlock(&cell->operation_lock);
	change->old_pages = change->wanted_pages = cell->pages;
	return deaf ? refuse(request, CLOISTER_REFUSAL_NOT_ELASTIC, 0) : 0;
}

/* The caller holds either of the cell's locks. */
static u64 least_pages(const struct cell *cell)
{
	return cell->state == CLOISTER_STATE_RUNNING ? max(cell->fixed_pages, cell->boot_pages)
						     : cell->image_pages;
}

/* A running cell cannot be made to return memory, so it gets none that it would not hear of. */
static int check_memory_wanted(const struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	int error = 0;

	if (change->wanted_pages == cell->pages)
		return 0;
	mutex_lock(&cell->state_lock);
	if (change->wanted_pages < least_pages(cell))
		error = refuse(request, CLOISTER_REFUSAL_FIXED_MEMORY,
			       least_pages(cell) * CLOISTER_PAGE_SIZE);
	else if (cell->state == CLOISTER_STATE_RUNNING && cell_has_nodes(cell))
		error = nodes_check_lending(cell->nodes, request);
	mutex_unlock(&cell->state_lock);
	return error;
}

static int plan(struct change *change, struct cloister_resize_request *wanted)
{
	struct cloister_request *request = &wanted->request;
	struct cell *cell = change->cell;

	if (wanted->memory)
		change->wanted_pages = wanted->memory / CLOISTER_PAGE_SIZE;
	return check_memory_wanted(change, request)
		       ?: cpus_read_available(request, wanted->gained, change->gained, NULL)
		       ?: holdings_read_own_cpus(cell, wanted->lost, change->lost);
}

/*
 * Gives the cell, from the pool, what it is to gain. If that fails the change turns into none, and
 * asking the cell gets back any pages that it had by then.
 */
static int give(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	int error;

	mutex_lock(&cell->operation_lock);
	run_notice_stop(cell);
	error = holdings_add_cpus(cell, request, change->gained);
	if (!error && change->wanted_pages > cell->pages)
		error = holdings_set_memory(cell, request, change->wanted_pages);
	if (error) {
		holdings_remove_cpus(cell, change->gained);
		cpumask_clear(change->gained);
		cpumask_clear(change->lost);
		change->wanted_pages = change->old_pages;
	}
	mutex_unlock(&cell->operation_lock);
	return error;
}

static u64 pages_lost(const struct change *change, u64 pages_left)
{
	return change->old_pages - min(change->old_pages, pages_left);
}

static int check_heir(struct resize *resize, struct cloister_request *request)
{
	struct change *heir = &resize->heir;
	int error = check_resizable(heir, request);

	if (error)
		return error;
	heir->wanted_pages += pages_lost(&resize->own, resize->own.wanted_pages);
	error = check_memory_wanted(heir, request);
	heir->wanted_pages = heir->old_pages; /* until it has inherited */
	return error;
}

static int check_unchanged(const struct resize *resize, struct cloister_resize_request *wanted)
{
	const struct cell *heir = resize->heir.cell;

	if (wanted->flags & CLOISTER_RESIZE_IF_UNCHANGED && (heir || !*wanted->heir) &&
	    wanted->resizes != resize->own.cell->resizes + (heir ? heir->resizes : 0))
		return refuse(&wanted->request, CLOISTER_REFUSAL_RESIZING, 0);
	return 0;
}

static int check_and_plan(struct resize *resize, struct cloister_resize_request *wanted)
{
	struct cloister_request *request = &wanted->request;
	int error = check_resizable(&resize->own, request) ?: check_unchanged(resize, wanted) ?: plan(&resize->own, wanted);

	if (error || !*wanted->heir)
		return error;
	return blame(request, wanted->heir, check_heir(resize, request));
}

/* Once `begun`, the resize has to be finished, even if it is refused. */
static int begin_locked(struct resize *resize, struct cloister_resize_request *wanted, bool *begun)
{
	const struct pool_level *before = pool_mark();
	struct change *change = &resize->own;
	int error = check_and_plan(resize, wanted);

	if (error)
		return error;
	pool_prefer_node_of(change->cell->boot_cpu, change->cell->local_memory_only);
	error = pool_fill(&wanted->request, change->gained,
			  max(change->wanted_pages, change->old_pages) - change->old_pages, 0);
	if (!error) {
		*begun = true;
		change->cell->resizing = true;
		if (resize->heir.cell)
			resize->heir.cell->resizing = true;
		error = give(change, &wanted->request);
	}
	pool_settle(before);
	return error;
}

static bool is_well_formed(const struct cloister_resize_request *wanted)
{
	return !(wanted->memory % CLOISTER_PAGE_SIZE) &&
	       !(wanted->flags & ~(CLOISTER_RESIZE_WHOLE_CORES | CLOISTER_RESIZE_IF_UNCHANGED)) &&
	       wanted->timeout_ms && wanted->timeout_ms <= CLOISTER_MAX_RESIZE_TIMEOUT_MS &&
	       strnlen(wanted->heir, sizeof(wanted->heir)) < sizeof(wanted->heir) &&
	       strcmp(wanted->heir, wanted->request.cell) != 0;
}

static int finish(struct resize *resize, struct cloister_request *request);

int resize_begin(struct client *client, struct cloister_resize_request *wanted)
{
	struct cloister_request ignored = {};
	struct resize *resize;
	bool begun = false;
	int error = -ENOMEM;

	if (!is_well_formed(wanted))
		return -EINVAL;
	resize = kzalloc(sizeof(*resize), GFP_KERNEL);
	if (!resize)
		return -ENOMEM;
	resize->whole_cores = wanted->flags & CLOISTER_RESIZE_WHOLE_CORES;
	if (change_prepare(&resize->own, wanted->request.cell, wanted->timeout_ms) &&
	    change_prepare(&resize->heir, wanted->heir, wanted->timeout_ms))
		error = mutex_lock_killable(&pool_lock);
	if (!error) {
		/* Only pool_lock's holder fills the place, so it stays empty until then. */
		error = READ_ONCE(client->resize) ? -EBUSY : begin_locked(resize, wanted, &begun);
		if (!error)
			smp_store_release(&client->resize, resize);
		mutex_unlock(&pool_lock);
	}
	if (error && begun)
		finish(resize, &ignored);
	else if (error)
		resize_free(resize);
	return error;
}

/* The caller holds the cell's node_request_lock, from here down to carry_out(). */
static int ask(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	int error = 0;

	mutex_lock(&cell->operation_lock);
	if (!cell->destroyed)
		run_notice_stop(cell);
	change->start = cell->starts;
	change->used_pages = cell->pages;
	if (cell->destroyed) {
		error = refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	} else if (cell->state != CLOISTER_STATE_RUNNING) {
		cpumask_copy(change->released, change->lost);
		change->used_pages = change->wanted_pages;
	} else if (cell->rebooting) {
		error = refuse(request, CLOISTER_REFUSAL_RESTARTED, 0);
	} else {
		error = cell_has_nodes(cell) ? nodes_resize(change, request)
					     : linux_resize(change, request);
	}
	mutex_unlock(&cell->operation_lock);
	return error;
}

static void keep_cores_whole(struct change *change)
{
	unsigned int cpu, other;

	for_each_cpu(cpu, change->released) {
		for_each_cpu(other, change->cell->cpus) {
			if (cpus_core(other) == cpus_core(cpu) &&
			    !cpumask_test_cpu((int)other, change->released))
				cpumask_clear_cpu((int)cpu, change->released);
		}
	}
}

/* Says why the cell is not the size that was wanted, if it is not. */
static int judge(const struct change *change, struct cloister_request *request)
{
	const struct cell *cell = change->cell;

	if (cpumask_intersects(change->lost, cell->cpus))
		return refuse(request, CLOISTER_REFUSAL_KEEPS_CPU,
			      cpumask_first_and(change->lost, cell->cpus));
	if (cell->pages > change->wanted_pages)
		return refuse(request, CLOISTER_REFUSAL_KEEPS_MEMORY, 0);
	if (cpumask_intersects(change->gained, change->released))
		return refuse(request, CLOISTER_REFUSAL_DECLINES_CPU,
			      cpumask_first_and(change->gained, change->released));
	if (cell->pages < change->wanted_pages)
		return refuse(request, CLOISTER_REFUSAL_DECLINES_MEMORY, 0);
	return 0;
}

/* Moves what the cell has let go of to the pool. The caller holds pool_lock and operation_lock. */
static int take(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	struct cloister_request ignored;
	u64 least = max(min(change->old_pages, change->wanted_pages), least_pages(cell));
	int error;

	/* An answer holds only for the run that gave it. */
	if (cell->starts != change->start) {
		cpumask_clear(change->released);
		error = judge(change, request);
		return error ? refuse(request, CLOISTER_REFUSAL_RESTARTED, 0) : 0;
	}
	holdings_remove_cpus(cell, change->released);
	/* The hypervisor refuses if the cell has lied, and then it keeps the memory. */
	holdings_set_memory(cell, &ignored, min(max(change->used_pages, least), cell->pages));
	error = judge(change, request);
	if (error && cell->state == CLOISTER_STATE_RUNNING)
		linux_announce(cell);
	return error;
}

static void count_resize(struct change *change)
{
	struct cell *cell = change->cell;

	if (cell->pages == change->old_pages && !cpumask_intersects(change->gained, cell->cpus) &&
	    !cpumask_intersects(change->lost, change->released))
		return;
	mutex_lock(&cell->state_lock);
	cell->resizes++;
	mutex_unlock(&cell->state_lock);
}

/* What the heir gets and then declines goes where a destroyed cell's things do. */
static int bequeath(const struct change *from, struct change *heir,
		    struct cloister_request *request)
{
	if (heir->cell->destroyed)
		return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	cpumask_and(heir->gained, from->lost, from->released);
	heir->wanted_pages = heir->old_pages + pages_lost(from, from->cell->pages);
	pool_scrub();
	return give(heir, request);
}

/* As much as can be had of the memory that the cell gave up. The caller holds pool_lock. */
static void refund(struct change *change)
{
	struct cloister_request ignored = {};
	struct cell *cell = change->cell;

	mutex_lock(&cell->operation_lock);
	if (!cell->destroyed) {
		run_notice_stop(cell);
		holdings_set_memory(cell, &ignored, max(change->owed_pages, cell->pages));
	}
	change->wanted_pages = cell->pages;
	mutex_unlock(&cell->operation_lock);
}

/* The heir gets nothing, so the change turns round. The cell has yet to be told. */
static void hand_back(struct change *change)
{
	struct cloister_request ignored = {};

	cpumask_and(change->gained, change->lost, change->released);
	cpumask_clear(change->lost);
	cpumask_clear(change->released);
	change->owed_pages = change->old_pages;
	change->wanted_pages = change->old_pages = change->cell->pages;
	pool_scrub();
	change->turned = true;
	give(change, &ignored);
	refund(change);
}

/* The caller holds pool_lock. `heir` is NULL if there is none. */
static int collect(struct change *change, struct change *heir, struct cloister_request *request)
{
	struct cloister_request heirs = {};
	struct cell *cell = change->cell;
	bool moves = !cpumask_empty(change->released) || change->used_pages < cell->pages;
	struct pool_level *level = moves ? pool_mark() : NULL;
	int error, heirs_error = 0;

	mutex_lock(&cell->operation_lock);
	run_notice_stop(cell);
	error = take(change, request);
	mutex_unlock(&cell->operation_lock);
	count_resize(change);
	if (!moves)
		return error;

	if (heir)
		heirs_error = bequeath(change, heir, &heirs);
	if (heirs_error)
		hand_back(change);
	pool_raise_to_target(level, change->released);
	pool_settle(level);
	if (error || !heirs_error)
		return error;
	*request = heirs;
	return blame(request, heir->cell->name, heirs_error);
}

/* Why the cell did not answer says more than what it therefore keeps. */
static int carry_out(struct resize *resize, struct change *change, struct change *heir,
		     struct cloister_request *request)
{
	struct cloister_request ignored = {};
	struct cell *cell = change->cell;
	int error, collected;

	change->turned = false;
	mutex_lock(&cell->node_request_lock);
	error = ask(change, request);
	mutex_lock(&pool_lock);
	if (resize->whole_cores)
		keep_cores_whole(change);
	collected = cell->destroyed ? refuse(request, CLOISTER_REFUSAL_NO_CELL, 0)
				    : collect(change, heir, error ? &ignored : request);
	cell->resizing = change->turned;
	mutex_unlock(&pool_lock);
	mutex_unlock(&cell->node_request_lock);
	if (error && !collected && request->refusal == CLOISTER_REFUSAL_RESTARTED) {
		request->refusal = 0; /* the new run starts with all that it was given */
		return 0;
	}
	return error ?: collected;
}

/* If root was short of memory, the rest is what the heir held until now. */
static void finish_turned(struct resize *resize)
{
	struct cloister_request ignored = {};
	struct pool_level *level;

	mutex_lock(&pool_lock);
	level = pool_mark();
	pool_scrub();
	refund(&resize->own);
	pool_settle(level);
	mutex_unlock(&pool_lock);
	carry_out(resize, &resize->own, NULL, &ignored);
}

static int finish(struct resize *resize, struct cloister_request *request)
{
	struct change *heir = resize->heir.cell ? &resize->heir : NULL;
	struct cloister_request ignored = {};
	int error = carry_out(resize, &resize->own, heir, request);

	if (heir && error)
		carry_out(resize, heir, NULL, &ignored);
	else if (heir)
		error = blame(request, heir->cell->name, carry_out(resize, heir, NULL, request));
	if (resize->own.turned)
		finish_turned(resize);
	resize_free(resize);
	events_announce();
	return error;
}

int resize_finish(struct client *client, struct cloister_request *request)
{
	struct resize *resize = xchg(&client->resize, NULL);

	if (!resize)
		return 0;
	strscpy_pad(request->cell, resize->own.cell->name, sizeof(request->cell));
	return finish(resize, request);
}
