// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking nodes over and letting them go. A kernel lets go only once every register is in memory, so
 * what follows may be another kernel, another CPU, or this kernel again after a reset.
 *
 * A new kernel is on trial until it clears the recovery point that the old one set. Until then it
 * writes to no KCB, so the old one can always carry on.
 */
#include <cloister/core-image.h>
#include <cloister/inmate/apic.h>
#include "entry.h"
#include "kernel.h"

static const struct cloister_core_request *request(void)
{
	return &core_mailbox->request;
}

static struct cloister_node_place *place_of(const struct core_node *node)
{
	return &core_mailbox->places[node_number(node)];
}

static uint64_t version_of(const struct core_node *node)
{
	return *(const uint64_t *)node->kcb;
}

static void use_spare(struct core_node *node)
{
	void *kcb = node->kcb;

	node->kcb = node->spare;
	node->spare = kcb;
}

static void send_answer(enum cloister_outcome outcome)
{
	core_mailbox->answer.outcome = outcome;
	__atomic_store_n(&core_mailbox->answer.sequence, core_cell->taken, __ATOMIC_RELEASE);
	cpu_hypercall(CLOISTER_CALL_ANSWER, 0, 0, 0, 0);
}

static void answer(enum cloister_outcome outcome, const struct core_node *paused)
{
	core_mailbox->answer.pause_ns =
		paused ? node_time(paused, cpu_time()) - paused->left_at : 0;
	send_answer(outcome);
}

/* Taking over */

static void settle(struct core_node *node, bool moved)
{
	struct cloister_node_place *place = place_of(node);
	struct core_view *view = node->view;
	uint64_t now = node_time(node, cpu_time());

	if ((int64_t)(node->left_at - now) > 0) /* this CPU's TSC is behind the last one's */
		view->clock_offset += node->left_at - now;
	view->cpu = apic_id();
	view->host = node_number(kernel.home);
	view->changes++;
	__builtin_memcpy(view->kernel, kernel_identity.name, sizeof(view->kernel));

	place->host = view->host;
	place->up = true;
	__atomic_store_n(&place->cpu, view->cpu,
			 __ATOMIC_SEQ_CST); /* before doorbells are made up for */
	interrupt_announce(node, moved);
}

static bool prepare_kcbs(void)
{
	if (kernel.home->next != kernel.home && !(kernel_identity.flags & CLOISTER_KERNEL_HOSTS))
		return false;
	for_each_node(node, kernel.home) {
		if (version_of(node) == KCB_VERSION)
			continue;
		if (!cloister_kernel_takes(&kernel_identity, version_of(node)) ||
		    !kcb_import(node->kcb, node->spare))
			return false;
	}
	return true;
}

void kernel_refuse(void)
{
	core_cell->refused = true;
	kernel_panic("cannot take over this CPU's nodes");
}

static void end_trial(void)
{
	/* If root's patience has just run out, the reset is on its way. */
	if (!cpu_hypercall(CLOISTER_CALL_SET_RECOVERY, 0, 0, 0, 0).value)
		idle();
}

static void take_over(bool cold)
{
	bool hosts = kernel_identity.flags & CLOISTER_KERNEL_HOSTS;

	cpu_hypercall(CLOISTER_CALL_OFFER, CLOISTER_OFFER_SLOT(node_number(kernel.home)),
		      cloister_slot_address(cloister_other_slot(kernel.slot)), CLOISTER_SLOT_SIZE,
		      0);
	kernel.home->hosts_version = hosts ? KCB_VERSION : 0;
	place_of(kernel.home)->slot = kernel.slot;
	for_each_node(node, kernel.home) {
		if (version_of(node) != KCB_VERSION)
			use_spare(node);
		settle(node, cold);
	}
	node_select(kernel.home);
	scheduler_start();
}

static enum cloister_outcome outcome_of_entry(void)
{
	if (request()->slot == kernel.slot)
		return CLOISTER_OUTCOME_DONE;
	return core_cell->refused ? CLOISTER_OUTCOME_REFUSED : CLOISTER_OUTCOME_FAILED;
}

static void start_afresh(uint32_t slot)
{
	kernel = (struct kernel){ .home = &core_cell->nodes[cloister_slot_node(slot)],
				  .slot = slot };
}

static void answer_if_asked(void)
{
	if (core_cell->taken != core_mailbox->answer.sequence &&
	    request()->node == node_number(kernel.home))
		answer(outcome_of_entry(), kernel.home);
}

void handover_pass_trial(void)
{
	end_trial();
	start_afresh(kernel.slot);
	take_over(false);
	answer_if_asked();
}

void kernel_main(uint32_t slot, bool cold)
{
	start_afresh(slot);
	cpu_set_up(cold);
	if (!prepare_kcbs())
		kernel_refuse();
	if (cold) {
		take_over(true);
		answer_if_asked();
	} else {
		kernel.rehearsing = true;
		rehearse();
		handover_pass_trial();
	}
	kernel_leave();
}

/* Splices two rings into one. */
static void join(struct core_node *ring, struct core_node *other)
{
	struct core_node *next = ring->next;

	ring->next = other->next;
	other->next = next;
}

static void receive_guests(struct core_node *guests)
{
	for_each_node(node, guests)
		settle(node, true);
	join(kernel.home, guests);
	scheduler_start();
	answer(CLOISTER_OUTCOME_DONE, guests);
}

/* Letting go */

static void separate(struct core_node *guest)
{
	struct core_node *before = guest;

	while (before->next != guest)
		before = before->next;
	before->next = guest->next;
	guest->next = guest;
}

/* The home node takes its guests along. A guest goes alone. */
static void let_go(struct core_node *leaving)
{
	uint64_t now = cpu_time();

	node_select(kernel.home);
	cpu_unload();
	cpu_drop_translations();
	cpu_set_timer(CORE_FOREVER);
	if (leaving != kernel.home)
		separate(leaving);
	for_each_node(node, leaving)
		node->left_at = node_time(node, now);
}

static void replace(struct core_node *node, uint32_t slot, uint64_t version)
{
	if (node != kernel.home || slot != cloister_other_slot(kernel.slot) ||
	    !cloister_kernel_takes(&kernel_identity, version)) {
		answer(CLOISTER_OUTCOME_INVALID, NULL);
		return;
	}
	let_go(node);
	if (version != KCB_VERSION) {
		for_each_node(each, node) {
			kcb_export(each->kcb, each->spare, version);
			use_spare(each);
		}
	}
	core_cell->refused = false;
	cpu_hypercall(CLOISTER_CALL_SET_RECOVERY, core_cell->start, kernel.slot, 0, 0);
	cpu_enter_kernel(slot);
}

static void move(struct core_node *node, uint32_t slot, uint32_t cpu)
{
	if (cloister_slot_node(slot) != node_number(node)) {
		answer(CLOISTER_OUTCOME_INVALID, NULL);
		return;
	}
	let_go(node);
	if (node == kernel.home)
		start_cpu_and_halt(cpu, core_cell->start, slot, CLOISTER_CALL_START_CPU,
				   core_cell->vmcall);
	else if (cpu_hypercall(CLOISTER_CALL_START_CPU, cpu, core_cell->start, slot, 0).error)
		join(kernel.home, node);
	else
		return;
	answer(CLOISTER_OUTCOME_NO_CPU, node);
}

static bool can_host(uint32_t number)
{
	return number < core_mailbox->node_count && core_mailbox->places[number].host == number &&
	       core_cell->nodes[number].hosts_version == KCB_VERSION;
}

static void park(struct core_node *node, uint32_t host)
{
	if (!can_host(host) || host == node_number(node)) {
		answer(CLOISTER_OUTCOME_INVALID, NULL);
		return;
	}
	let_go(node);
	__atomic_store_n(&core_cell->nodes[host].arrival, node, __ATOMIC_RELEASE);
	apic_send(core_mailbox->places[host].cpu, CLOISTER_REQUEST_VECTOR);
	if (node == kernel.home)
		idle();
}

static void set_memory(uint32_t pages)
{
	core_mailbox->answer.pages = spare_resize(pages);
	cpu_hypercall(CLOISTER_CALL_RELEASE_MEMORY, core_mailbox->answer.pages, 0, 0, 0);
	send_answer(CLOISTER_OUTCOME_DONE);
}

static void serve_request(void)
{
	uint32_t sequence = __atomic_load_n(&core_mailbox->sequence, __ATOMIC_ACQUIRE);
	struct cloister_core_request asked = *request();
	struct core_node *node;

	if (sequence != core_cell->taken + 1 || asked.node >= core_mailbox->node_count)
		return;
	node = &core_cell->nodes[asked.node];
	if (place_of(node)->host != node_number(kernel.home))
		return;

	core_cell->taken = sequence;
	if (asked.operation == CLOISTER_OPERATION_REPLACE)
		replace(node, asked.slot, asked.kcb_version);
	else if (asked.operation == CLOISTER_OPERATION_MOVE)
		move(node, asked.slot, asked.target);
	else if (asked.operation == CLOISTER_OPERATION_PARK)
		park(node, asked.target);
	else if (asked.operation == CLOISTER_OPERATION_SET_MEMORY)
		set_memory(asked.target);
	else
		answer(CLOISTER_OUTCOME_INVALID, NULL);
}

void handover_serve(void)
{
	struct core_node *guests =
		__atomic_exchange_n(&kernel.home->arrival, NULL, __ATOMIC_ACQUIRE);

	if (guests)
		receive_guests(guests);
	else
		serve_request();
	kernel.replan = true;
}
