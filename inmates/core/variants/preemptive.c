// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ordinary scheduler. Nodes that share the CPU take turns, and within a node so do the ready
 * threads of the highest priority. The timer runs only while a turn or a deadline needs it.
 */
#include <cloister/inmate/timer.h>
#include "kernel.h"

#define NODE_TURN_NS   (20 * NS_PER_MS)
#define THREAD_TURN_NS (5 * NS_PER_MS)

/* A turn's clock starts only once someone else wants the CPU. */
static uint64_t node_turn_end, thread_turn_end;

void scheduler_start(void)
{
	node_turn_end = thread_turn_end = CORE_FOREVER;
}

static uint64_t earlier(uint64_t one, uint64_t other)
{
	return one < other ? one : other;
}

static struct core_node *next_busy_node(void)
{
	for (struct core_node *node = kernel.node->next; node != kernel.node; node = node->next)
		if (first_ready(node->kcb))
			return node;
	return NULL;
}

static void choose_node(uint64_t now)
{
	struct core_node *rival = next_busy_node();

	if (rival && (now >= node_turn_end || !(kernel.current || first_ready(kernel.kcb)))) {
		thread_preempt(false); /* or one thread could have all of the node's turns */
		node_select(rival);
		node_turn_end = CORE_FOREVER;
		rival = next_busy_node();
	}
	node_turn_end = rival ? earlier(node_turn_end, now + NODE_TURN_NS) : CORE_FOREVER;
}

static void choose_thread(uint64_t now)
{
	struct thread *rival = first_ready(kernel.kcb);

	/* It loses its turn to a higher priority too, or that could keep its peers waiting. */
	if (kernel.current && rival &&
	    (rival->priority > kernel.current->priority || now >= thread_turn_end))
		thread_preempt(false);
	if (!kernel.current) {
		thread_turn_end = CORE_FOREVER;
		if (!rival)
			return;
		thread_dispatch(first_ready(kernel.kcb));
	}
	thread_turn_end = kernel.kcb->ready[kernel.current->priority]
				  ? earlier(thread_turn_end, now + THREAD_TURN_NS)
				  : CORE_FOREVER;
}

void scheduler_choose(void)
{
	uint64_t now = cpu_time(), deadline = CORE_FOREVER;

	for_each_node(node, kernel.home)
		deadline = earlier(deadline, wait_expire(node, now));
	choose_node(now);
	choose_thread(now);
	cpu_set_timer(earlier(deadline, earlier(node_turn_end, thread_turn_end)));
	if (!kernel.current)
		cpu_idle();
}
