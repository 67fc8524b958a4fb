// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starting and stopping cells, and their states.
 *
 * A cell stops by itself at any time, so a recorded state of RUNNING only means that the hypervisor
 * has to be asked. A cell that wants a reboot, or is to have one after a failure, gets it from a
 * work item, which wipes one page per turn so that it never keeps a request waiting.
 */
#include "nodes.h"
#include <linux/jiffies.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

/*
 * After a start, a reboot waits for this multiple of the time that the start took, and at least
 * this long. So a cell in a reboot loop takes at most a fifth of one of root's CPUs.
 */
#define REBOOT_REST_FACTOR 4
#define REBOOT_REST_MS	   100

static enum cloister_state state_of_started_cell(const struct cloister_cell_info *info)
{
	if (info->running)
		return CLOISTER_STATE_RUNNING;
	switch (info->stop.reason) {
	case CLOISTER_STOP_NONE:
	case CLOISTER_STOP_REBOOT:
		return CLOISTER_STATE_RUNNING;
	case CLOISTER_STOP_REQUESTED:
	case CLOISTER_STOP_POWER_OFF:
		return CLOISTER_STATE_STOPPED;
	case CLOISTER_STOP_EXIT:
		return info->stop.detail ? CLOISTER_STATE_FAILED : CLOISTER_STATE_STOPPED;
	default:
		return CLOISTER_STATE_FAILED;
	}
}

/* To the hypervisor, a cell that the driver has made fail was only stopped. */
static void apply_verdict(const struct cell *cell, struct cloister_stop_cause *stop)
{
	if (cell->verdict.reason && stop->reason == CLOISTER_STOP_REQUESTED)
		*stop = cell->verdict;
}

static bool restarts_after(const struct cell *cell, const struct cloister_stop_cause *failure)
{
	return cell->care.restarts && failure->reason != CLOISTER_STOP_DEVICE_LOST;
}

/* This calls off any reboot. */
static void set_state(struct cell *cell, enum cloister_state state)
{
	mutex_lock(&cell->state_lock);
	cell->rebooting = false;
	cell->state = state;
	mutex_unlock(&cell->state_lock);
	events_announce();
}

static void plan_reboot(struct cell *cell, enum cloister_state meanwhile, unsigned long rest)
{
	unsigned long due = jiffies + rest;

	mutex_lock(&cell->state_lock);
	cell->state = meanwhile;
	cell->rebooting = true;
	cell->start_began = time_after(cell->reboot_allowed, due) ? cell->reboot_allowed : due;
	mutex_unlock(&cell->state_lock);
	events_announce();
	mod_delayed_work(system_unbound_wq, &cell->attend, 0);
}

static void note_failure(struct cell *cell, struct cloister_stop_cause *stop)
{
	unsigned long rest;

	if (stop->reason == CLOISTER_STOP_STARVED || stop->reason == CLOISTER_STOP_NEVER_FED)
		stop->rip = debug_last_instruction(cell, stop->cpu);
	rest = failures_add(cell, *stop);
	if (restarts_after(cell, stop))
		plan_reboot(cell, CLOISTER_STATE_FAILED, rest);
	else
		set_state(cell, CLOISTER_STATE_FAILED);
}

void run_notice_stop(struct cell *cell)
{
	struct cloister_cell_info *info = &cell->last_info;
	enum cloister_state state;

	if (cell->state != CLOISTER_STATE_RUNNING || cell->rebooting)
		return;
	if (!hypervisor_tell(HYPERCALL(CELL_INFO, cell->id, hypervisor_buffer(info))) ||
	    info->running)
		return;

	hypervisor_tell(HYPERCALL(CELL_STOP, cell->id)); /* waits for its other CPUs */
	functions_withdraw(cell);
	links_set_running(cell, false);
	apply_verdict(cell, &info->stop);
	state = state_of_started_cell(info);
	if (state == CLOISTER_STATE_FAILED)
		note_failure(cell, &info->stop);
	else if (state == CLOISTER_STATE_STOPPED)
		set_state(cell, state);
	else
		plan_reboot(cell, state, 0);
}

/* Returns -EAGAIN while pages are left. */
static int wipe_a_page(struct cell *cell, struct cloister_request *request)
{
	struct cloister_result result = hypervisor_try(HYPERCALL(CELL_WIPE, cell->id));

	cell->intact = false;
	return !result.error && result.value ? -EAGAIN : hypervisor_verdict(request, result);
}

static int enter(struct cell *cell, struct cloister_request *request)
{
	u64 console_start = console_ring_position(cell->console);
	int error;

	links_set_running(cell, true);
	linux_boot(cell);
	watchdog_reset(cell);
	mutex_lock(&cell->state_lock);
	error = hypervisor_ask(request,
			       HYPERCALL(CELL_START, cell->id, cpus_apic_id(cell->boot_cpu),
					 hypervisor_buffer(&cell->image->entry)));
	if (!error) {
		cell->state = CLOISTER_STATE_RUNNING;
		cell->starts++;
		if (!cell->rebooting)
			cell->console_start = console_start;
		cell->rebooting = false;
		cell->verdict.reason = CLOISTER_STOP_NONE;
		cell->intact = true;
		cell->started = jiffies;
		cell->run_console_start = console_start;
		cell->run_image_stamp = cell->image->stamp;
	}
	mutex_unlock(&cell->state_lock);
	if (error)
		links_set_running(cell, false);
	return error;
}

static int write_and_enter(struct cell *cell, struct cloister_request *request)
{
	int error = image_write(request, cell->image, cell->id);

	if (!error)
		error = boot_tables_write(cell, request) ?: nodes_boot(cell, request);
	if (!error)
		error = hypervisor_ask(request, HYPERCALL(SET_TIME, ktime_get_real_ns()));
	if (!error)
		error = enter(cell, request);
	if (error)
		functions_withdraw(cell); /* so that the next start can wipe what was written */
	return error;
}

/* One step of a start. Returns -EAGAIN if more are needed. */
static int advance_start(struct cell *cell, struct cloister_request *request)
{
	int error = wipe_a_page(cell, request);

	if (!error)
		error = functions_restore(cell, request);
	if (!error)
		error = write_and_enter(cell, request);
	if (error)
		return error;

	if (cell->care.watchdog_ms) /* in place of what is left of a back-off */
		mod_delayed_work(system_unbound_wq, &cell->attend, 0);
	cell->reboot_allowed = jiffies + max(msecs_to_jiffies(REBOOT_REST_MS),
					     (jiffies - cell->start_began) * REBOOT_REST_FACTOR);
	events_announce();
	return 0;
}

static void advance_reboot(struct cell *cell)
{
	struct cloister_request request = {};
	unsigned long now = jiffies;
	int error;

	if (time_before(now, cell->start_began)) {
		mod_delayed_work(system_unbound_wq, &cell->attend, cell->start_began - now);
		return;
	}
	if (cell->hold || (cell->state == CLOISTER_STATE_FAILED && READ_ONCE(cell->resizing))) {
		mutex_lock(&cell->state_lock);
		cell->start_began = now + msecs_to_jiffies(REBOOT_REST_MS);
		mutex_unlock(&cell->state_lock);
		mod_delayed_work(system_unbound_wq, &cell->attend, cell->start_began - now);
		return;
	}
	error = advance_start(cell, &request);
	if (error == -EAGAIN) {
		queue_delayed_work(system_unbound_wq, &cell->attend, 0);
	} else if (error) {
		pr_err("cannot reboot cell \"%s\": hypervisor error %u for %#llx\n", cell->name,
		       request.hypervisor_error, request.detail);
		set_state(cell, CLOISTER_STATE_FAILED);
	}
}

static void attend(struct work_struct *work)
{
	struct cell *cell = container_of(to_delayed_work(work), struct cell, attend);

	mutex_lock(&cell->operation_lock);
	if (!cell->destroyed && cell->rebooting) {
		advance_reboot(cell);
	} else if (!cell->destroyed) {
		run_notice_stop(cell);
		watchdog_check(cell);
	}
	mutex_unlock(&cell->operation_lock);
}

void run_prepare(struct cell *cell)
{
	INIT_DELAYED_WORK(&cell->attend, attend);
}

void run_postpone(struct cell *cell)
{
	cancel_delayed_work_sync(&cell->attend);
}

static void attend_now(struct cell *cell)
{
	mod_delayed_work(system_unbound_wq, &cell->attend, 0);
}

void run_attend_to_cells(void)
{
	registry_visit(attend_now);
}

int run_start(struct cell *cell, struct cloister_request *request)
{
	int error;

	run_notice_stop(cell);
	if (cell->state == CLOISTER_STATE_RUNNING)
		return refuse(request, CLOISTER_REFUSAL_STATE, cell->state);
	if (!cell->image)
		return refuse(request, CLOISTER_REFUSAL_NO_IMAGE, 0);
	if (cell->hold)
		return debug_check_free(cell, request);

	if (cell->rebooting)
		set_state(cell, cell->state);
	cell->quick_failures = 0;
	cell->start_began = jiffies;
	while ((error = advance_start(cell, request)) == -EAGAIN) {
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return error;
}

int run_stop(struct cell *cell, struct cloister_request *request)
{
	if (cell->state == CLOISTER_STATE_RUNNING) {
		int error = hypervisor_ask(request, HYPERCALL(CELL_STOP, cell->id));

		if (error)
			return error;
		run_notice_stop(cell); /* it may have failed first */
	}
	if (cell->rebooting || cell->state == CLOISTER_STATE_RUNNING)
		set_state(cell, cell->state == CLOISTER_STATE_FAILED ? CLOISTER_STATE_FAILED
								     : CLOISTER_STATE_STOPPED);
	return 0;
}

void run_fail(struct cell *cell, u32 reason, u64 detail)
{
	unsigned int cpu =
		cell->nodes && cell->nodes->count ? cell->nodes->node[0].cpu : cell->boot_cpu;

	if (cell->state != CLOISTER_STATE_RUNNING)
		return;
	mutex_lock(&cell->state_lock);
	cell->verdict = (struct cloister_stop_cause){ reason, cpus_apic_id(cpu), detail };
	mutex_unlock(&cell->state_lock);
	hypervisor_tell(HYPERCALL(CELL_STOP, cell->id));
	run_notice_stop(cell);
}

static void set_restarting(struct cell *cell, bool restarting)
{
	mutex_lock(&cell->state_lock);
	cell->restarting = restarting;
	mutex_unlock(&cell->state_lock);
}

int run_restart(struct cell *cell, struct cloister_request *request)
{
	int error;

	if (cell->hold)
		return debug_check_free(cell, request);
	run_notice_stop(cell);
	set_restarting(cell, cell->state == CLOISTER_STATE_RUNNING);
	error = run_stop(cell, request) ?: run_start(cell, request);
	set_restarting(cell, false);
	events_announce();
	return error;
}

static int read_info(struct cloister_status_request *status, u32 id)
{
	struct cloister_request request = status->request;

	*status = (struct cloister_status_request){ .request = request, .id = id };
	return hypervisor_ask(&status->request,
			      HYPERCALL(CELL_INFO, id, hypervisor_buffer(&status->info)));
}

int run_root_status(struct cloister_status_request *status)
{
	int error = read_info(status, CLOISTER_ROOT_ID);

	status->state = CLOISTER_STATE_RUNNING;
	status->boot_cpu = cpus_number_of(hypervisor_boot_apic_id());
	status->starts = 1;
	status->memory = status->info.pages * CLOISTER_PAGE_SIZE;
	return error;
}

static void tell_of_restart(const struct cell *cell, struct cloister_status_request *status)
{
	bool unnoticed = cell->state == CLOISTER_STATE_RUNNING;
	long left = (long)(cell->start_began - jiffies);

	status->will_restart =
		unnoticed ? restarts_after(cell, &status->info.stop) : cell->rebooting;
	status->failures += unnoticed;
	if (cell->rebooting)
		status->restart_ms = jiffies_to_msecs(max(left, 0L));
}

int run_status(struct cell *cell, struct cloister_status_request *status)
{
	struct cloister_stop_cause *stop = &status->info.stop;
	int error = read_info(status, cell->id);

	if (error)
		return error;
	apply_verdict(cell, stop);
	status->state = cell->state;
	if (cell->restarting)
		status->state = CLOISTER_STATE_RUNNING;
	else if (cell->state == CLOISTER_STATE_RUNNING)
		status->state = state_of_started_cell(&status->info);
	status->boot_cpu = cell->boot_cpu;
	status->starts = cell->starts;
	status->serial = cell->serial;
	status->memory = cell->pages * CLOISTER_PAGE_SIZE;
	status->remote_memory = READ_ONCE(cell->remote_pages) * CLOISTER_PAGE_SIZE;
	status->console_start = cell->console_start;
	status->failures = cell->failures;
	if (status->state == CLOISTER_STATE_FAILED)
		tell_of_restart(cell, status);

	stop->cpu = cpus_number_of(stop->cpu);
	if (status->state == CLOISTER_STATE_STOPPED && stop->reason == CLOISTER_STOP_REBOOT)
		stop->reason = CLOISTER_STOP_REQUESTED; /* root called the reboot off */
	if (status->state == CLOISTER_STATE_LOADED)
		*stop = (struct cloister_stop_cause){};
	return 0;
}
