// SPDX-License-Identifier: GPL-2.0-only
/*
 * One request to a core cell, and its answer. No signal interrupts the wait, since a hung kernel
 * has to be rolled back whatever becomes of the caller; but every wait has an end. A request that
 * is still unanswered then stays in flight, and the next one waits for it first.
 */
#include "nodes.h"
#include <linux/jiffies.h>
#include <linux/sched/signal.h>

#define PATIENCE_MS 10000 /* for a cell to boot, and to answer once its time is up */

#define COPY_FIELD(cell, call, field)                                                  \
	HYPERCALL(call, (cell)->id,                                                    \
		  CLOISTER_MAILBOX_ADDRESS + offsetof(struct cloister_mailbox, field), \
		  hypervisor_buffer(&(cell)->nodes->mailbox.field),                    \
		  sizeof((cell)->nodes->mailbox.field))

/* Refuses if the cell has ended, or been started afresh, since the request began. */
static int check_same_run(struct cell *cell, struct cloister_request *request)
{
	if (cell->destroyed)
		return refuse(request, CLOISTER_REFUSAL_NO_CELL, 0);
	if (cell->state != CLOISTER_STATE_RUNNING)
		return refuse(request, CLOISTER_REFUSAL_STATE, cell->state);
	if (cell->rebooting || cell->starts != cell->nodes->start)
		return refuse(request, CLOISTER_REFUSAL_RESTARTED, 0);
	return 0;
}

static int sleep_unlocked(struct cell *cell, struct cloister_request *request,
			  const struct client *news, unsigned long until)
{
	mutex_unlock(&cell->operation_lock);
	events_wait(news, until);
	mutex_lock(&cell->operation_lock);
	return check_same_run(cell, request);
}

/* Says why a call on a running cell was refused, in the cell's terms where it can. */
static int explain(struct cell *cell, struct cloister_request *request, int error)
{
	if (!error || request->refusal != CLOISTER_REFUSAL_HYPERVISOR)
		return error;
	if (request->hypervisor_error == CLOISTER_ERROR_SEALED)
		return refuse(request, CLOISTER_REFUSAL_SEALED, 0);
	run_notice_stop(cell);
	return check_same_run(cell, request) ?: error;
}

static int reach(struct cell *cell, struct cloister_request *request, struct hypercall call)
{
	return explain(cell, request, hypervisor_ask(request, call));
}

static int read_up(struct cell *cell, struct cloister_request *request)
{
	struct cloister_result result = hypervisor_try(COPY_FIELD(cell, OFFER_READ, places));
	struct nodes *nodes = cell->nodes;

	if (result.error == CLOISTER_ERROR_ADDRESS)
		return 0; /* not offered yet */
	nodes->up = !result.error;
	for (u32 node = 0; node < nodes->count; node++)
		nodes->up &= nodes->mailbox.places[node].up == 1;
	return explain(cell, request, hypervisor_verdict(request, result));
}

/* A cell cannot interrupt root unasked, so this has to poll. */
static int await_boot(struct cell *cell, struct cloister_request *request)
{
	unsigned long give_up = jiffies + msecs_to_jiffies(PATIENCE_MS);

	for (;;) {
		struct client news;
		int error;

		events_acknowledge(&news);
		error = read_up(cell, request);
		if (error || cell->nodes->up)
			return error;
		if (time_after(jiffies, give_up))
			return refuse(request, CLOISTER_REFUSAL_NOT_BOOTED,
				      PATIENCE_MS / MSEC_PER_SEC);
		if (fatal_signal_pending(current) && !READ_ONCE(cell->resizing))
			return -EINTR;
		error = sleep_unlocked(cell, request, &news, jiffies + 1);
		if (error)
			return error;
	}
}

/* It does nothing while the old kernel has not let go, or once the new one has taken over. */
static void recover(struct cell *cell)
{
	struct flight *flight = &cell->nodes->flight;
	struct cloister_result result;

	if (flight->request.operation != CLOISTER_OPERATION_REPLACE)
		return;
	result = hypervisor_try(HYPERCALL(CELL_RECOVER, cell->id, cpus_apic_id(flight->cpu)));
	flight->recovered |= !result.error && result.value;
}

static int await_answer(struct cell *cell, struct cloister_request *request, u32 timeout_ms)
{
	const struct cloister_mailbox *mailbox = &cell->nodes->mailbox;
	unsigned long due = jiffies + msecs_to_jiffies(timeout_ms) + 1;
	unsigned long give_up = due + msecs_to_jiffies(PATIENCE_MS);

	for (;;) {
		struct client news;
		int error;

		events_acknowledge(&news);
		error = reach(cell, request, COPY_FIELD(cell, OFFER_READ, answer.sequence));
		if (error)
			return error;
		if (mailbox->answer.sequence == mailbox->sequence) /* so the rest is written */
			return reach(cell, request, COPY_FIELD(cell, OFFER_READ, answer));
		if (time_after_eq(jiffies, give_up))
			return refuse(request, CLOISTER_REFUSAL_NO_ANSWER,
				      cell->nodes->flight.request.node);
		if (time_after_eq(jiffies, due)) {
			recover(cell);
			due = jiffies +
			      msecs_to_jiffies(min_t(u32, timeout_ms, DEFAULT_TIMEOUT_MS));
		}
		error = sleep_unlocked(cell, request, &news, due);
		if (error)
			return error;
	}
}

static enum cloister_refusal refusal_for(const struct flight *flight, u32 outcome)
{
	switch (outcome) {
	case CLOISTER_OUTCOME_DONE:
		return CLOISTER_REFUSAL_NONE;
	case CLOISTER_OUTCOME_NO_CPU:
		return CLOISTER_REFUSAL_CPU_DEAD;
	case CLOISTER_OUTCOME_REFUSED:
		return CLOISTER_REFUSAL_KERNEL_DECLINED;
	case CLOISTER_OUTCOME_FAILED:
		return flight->recovered ? CLOISTER_REFUSAL_KERNEL_HUNG
					 : CLOISTER_REFUSAL_KERNEL_FAULTED;
	default:
		return CLOISTER_REFUSAL_NOT_UNDERSTOOD;
	}
}

/* Acts on the answer, and ends the flight. */
static enum cloister_refusal land(struct cell *cell)
{
	struct flight *flight = &cell->nodes->flight;
	enum cloister_refusal refusal = refusal_for(flight, cell->nodes->mailbox.answer.outcome);

	if (refusal == CLOISTER_REFUSAL_NONE &&
	    flight->request.operation != CLOISTER_OPERATION_SET_MEMORY)
		nodes_commit(cell, flight);
	kernel_hold(&flight->kernel, NULL);
	return refusal;
}

int mailbox_open(struct cell *cell, struct cloister_request *request)
{
	int error;

	run_notice_stop(cell);
	error = nodes_check_running(cell, request);
	if (error)
		return error;
	cell->nodes->start = cell->starts;
	if (!cell->nodes->up)
		return await_boot(cell, request);
	if (!cell->nodes->flight.kernel)
		return 0;
	error = await_answer(cell, request, DEFAULT_TIMEOUT_MS);
	if (!error)
		land(cell);
	return error;
}

static int send(struct cell *cell, struct cloister_request *request, const struct flight *flight)
{
	struct nodes *nodes = cell->nodes;
	u32 apic_id = cpus_apic_id(nodes->node[flight->request.node].cpu);
	int error;

	nodes->mailbox.request = flight->request;
	nodes->mailbox.sequence++;
	error = reach(cell, request, COPY_FIELD(cell, OFFER_WRITE, request));
	if (!error)
		error = reach(cell, request, COPY_FIELD(cell, OFFER_WRITE, sequence));
	if (!error)
		error = reach(cell, request,
			      HYPERCALL(CELL_SIGNAL, cell->id, apic_id, CLOISTER_REQUEST_VECTOR));
	if (error) {
		/* The cell takes only the number after its last. */
		nodes->mailbox.sequence--;
		hypervisor_try(COPY_FIELD(cell, OFFER_WRITE, sequence));
		return error;
	}
	nodes->flight = (struct flight){ .request = flight->request, .cpu = flight->cpu };
	kernel_hold(&nodes->flight.kernel, flight->kernel);
	return 0;
}

int mailbox_ask(struct cell *cell, struct cloister_request *request, const struct flight *flight,
		u32 timeout_ms)
{
	const struct cloister_core_request *asked = &flight->request;
	enum cloister_refusal refusal;
	int error = check_same_run(cell, request);

	if (!error && asked->slot != cell->nodes->node[asked->node].slot)
		error = explain(cell, request,
				slot_fill(cell, request, CLOISTER_CALL_OFFER_WRITE, flight->kernel,
					  asked->slot));
	if (!error)
		error = send(cell, request, flight);
	if (!error)
		error = await_answer(cell, request, timeout_ms);
	if (error)
		return error;
	refusal = land(cell);
	return refusal == CLOISTER_REFUSAL_NONE ? 0 : refuse(request, refusal, asked->node);
}
