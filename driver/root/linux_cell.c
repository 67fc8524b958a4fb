// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root's end of a Linux cell's control link. Nothing runs on it by itself: whoever waits for an
 * answer takes all that have come, and leaves those of others in the cell's record.
 */
#include "../link/end.h"
#include "resize.h"
#include <linux/sched/signal.h>
#include <linux/slab.h>

#define MOST_REPLIES 16 /* at one look, since a cell can send them without end */

static struct link_end *find_end(struct cell *cell)
{
	struct link_end *end = link_find(cell->name, CLOISTER_PROTOCOL_CONTROL);

	if (!end || !READ_ONCE(cell->destroyed))
		return end;
	link_put(end); /* it may be a later namesake's */
	return NULL;
}

bool linux_has_control_link(struct cell *cell)
{
	struct link_end *end = find_end(cell);

	if (end)
		link_put(end);
	return end;
}

/* The caller holds the control lock, for this and the next two. */
static void take_replies(struct control_link *control, struct link_end *end)
{
	struct cloister_control_reply *reply = &control->scratch.reply;

	for (unsigned int count = 0; count < MOST_REPLIES; count++) {
		int result = cloister_control_next_reply(&end->ring, reply);

		if (result == CLOISTER_RING_BROKEN)
			link_reopen(end);
		if (result <= 0)
			break;
		if (reply->header.call == cloister_control_usage_number) {
			control->figures = reply->usage;
			control->has_figures = true;
			control->usage_tag = reply->header.tag;
		} else if (reply->header.call == cloister_control_resize_number) {
			control->used = reply->resize.used;
			control->resize_tag = reply->header.tag;
		}
	}
	link_consumed(end);
}

/* Returns the tag that the next request is to have. */
static u64 prepare_to_send(struct control_link *control, struct link_end *end)
{
	take_replies(control, end);
	return ++control->last_tag;
}

/* A request that finds the ring full is dropped, and is then simply not answered. */
static u64 send_resize(struct cell *cell, struct link_end *end, const struct change *change)
{
	u64 tag = prepare_to_send(&cell->control, end);
	struct cloister_control_resize_request *resize = &cell->control.scratch.resize;
	unsigned int cpu;

	memset(resize, 0, sizeof(*resize));
	resize->boot_memory = cell->fixed_pages * CLOISTER_PAGE_SIZE;
	resize->wanted.memory = (change ? change->wanted_pages : cell->pages) * CLOISTER_PAGE_SIZE;
	/* The other half is for it to put things back, and to say so. */
	resize->patience_ms = change ? change->timeout_ms / 2 : 0;
	for_each_cpu(cpu, cell->cpus) {
		if (!change || !cpumask_test_cpu((int)cpu, change->lost))
			__set_bit(cpus_apic_id(cpu), resize->wanted.apic_ids);
	}
	cloister_control_resize(&end->ring, tag, resize);
	link_produced(end);
	return tag;
}

struct call {
	struct cell *cell;
	struct link_end *end;
	u64 tag;
	const u64 *answered; /* the tag of the last answer of its kind */
	u32 timeout_ms;
	int sleep_state;
};

static bool is_answered(const struct call *call)
{
	struct control_link *control = &call->cell->control;
	bool answered;

	mutex_lock(&control->lock);
	link_await_data(call->end);
	take_replies(control, call->end);
	answered = *call->answered >= call->tag && *call->answered <= control->last_tag;
	mutex_unlock(&control->lock);
	return answered;
}

static int await_answer(const struct call *call, struct cloister_request *request)
{
	unsigned long give_up = jiffies + msecs_to_jiffies(call->timeout_ms);
	unsigned int stops = READ_ONCE(call->end->peer_stops);
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	int error = 0;

	add_wait_queue(&call->end->waiters, &wait);
	for (unsigned int looks = 0; !error && !is_answered(call); looks++) {
		long left = (long)(give_up - jiffies);

		if (link_is_gone(call->end))
			error = refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
		else if (READ_ONCE(call->end->peer_stops) != stops)
			error = refuse(request, CLOISTER_REFUSAL_RESTARTED, 0);
		else if (left <= 0)
			error = refuse(request, CLOISTER_REFUSAL_SILENT, call->timeout_ms);
		else if (call->sleep_state == TASK_KILLABLE && fatal_signal_pending(current))
			error = -EINTR;
		else if (looks < MOST_REPLIES)
			wait_woken(&wait, call->sleep_state, left);
		else
			schedule_timeout_idle(1); /* it rings for nothing */
	}
	remove_wait_queue(&call->end->waiters, &wait);
	return error;
}

static void note_released(struct change *change, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (!test_bit(cpus_apic_id(cpu), change->cell->control.used.apic_ids))
			cpumask_set_cpu(cpu, change->released);
	}
}

int linux_resize(struct change *change, struct cloister_request *request)
{
	struct cell *cell = change->cell;
	struct control_link *control = &cell->control;
	struct call call = { .cell = cell,
			     .end = find_end(cell),
			     .answered = &control->resize_tag,
			     .timeout_ms = change->timeout_ms,
			     .sleep_state = TASK_IDLE };
	int error;

	if (!call.end)
		return refuse(request, CLOISTER_REFUSAL_NOT_ELASTIC, 0);
	mutex_lock(&control->lock);
	call.tag = send_resize(cell, call.end, change);
	mutex_unlock(&control->lock);

	mutex_unlock(&cell->operation_lock);
	error = await_answer(&call, request);
	link_put(call.end);
	mutex_lock(&cell->operation_lock);
	if (error)
		return error;

	mutex_lock(&control->lock);
	note_released(change, change->gained);
	note_released(change, change->lost);
	change->used_pages = control->used.memory / CLOISTER_PAGE_SIZE;
	mutex_unlock(&control->lock);
	return 0;
}

static void announce(struct cell *cell, bool afresh)
{
	struct link_end *end = find_end(cell);

	if (!end)
		return;
	mutex_lock(&cell->control.lock);
	if (afresh) {
		link_reopen(end);
		cell->control.has_figures = false;
		cell->control.usage_asked = 0;
	}
	if (!afresh || cell->pages > cell->fixed_pages)
		send_resize(cell, end, NULL);
	mutex_unlock(&cell->control.lock);
	link_put(end);
}

void linux_announce(struct cell *cell)
{
	announce(cell, false);
}

void linux_boot(struct cell *cell)
{
	announce(cell, true);
}

int linux_ask_usage(struct cell *cell, struct cloister_request *request, u32 timeout_ms)
{
	struct control_link *control = &cell->control;
	struct call call = { .cell = cell,
			     .end = find_end(cell),
			     .answered = &control->usage_tag,
			     .timeout_ms = timeout_ms,
			     .sleep_state = TASK_KILLABLE };
	int error;

	if (!call.end)
		return 0;
	mutex_lock(&control->lock);
	call.tag = prepare_to_send(control, call.end);
	/* One at a time, or asking a cell that has yet to listen would fill the ring. */
	if (control->usage_asked > control->usage_tag && control->session == call.end->ring.session)
		call.tag = control->usage_asked;
	else if (cloister_control_usage(&call.end->ring, call.tag,
					&(struct cloister_control_usage_request){}) > 0)
		control->usage_asked = call.tag;
	control->session = call.end->ring.session;
	link_produced(call.end);
	mutex_unlock(&control->lock);

	error = timeout_ms ? await_answer(&call, request) : 0;
	link_put(call.end);
	return error;
}

int linux_power_off(struct cell *cell, struct cloister_request *request)
{
	struct link_end *end = find_end(cell);
	bool sent;
	u64 tag;

	if (!end)
		return refuse(request, CLOISTER_REFUSAL_NO_LISTENER, 0);
	mutex_lock(&cell->control.lock);
	tag = prepare_to_send(&cell->control, end);
	sent = cloister_ring_is_joined(&end->ring) &&
	       cloister_control_power_off(&end->ring, tag,
					  &(struct cloister_control_power_off_request){}) > 0;
	link_produced(end);
	mutex_unlock(&cell->control.lock);
	link_put(end);
	return sent ? 0 : refuse(request, CLOISTER_REFUSAL_NO_LISTENER, 0);
}
