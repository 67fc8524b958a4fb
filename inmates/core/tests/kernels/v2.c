// SPDX-License-Identifier: GPL-2.0-only
/* A kernel with its own KCB layout, and a lottery on a steady tick in place of priorities. */
#include <cloister/inmate/timer.h>
#include "kernel.h"
#include "ring.h"

KERNEL_IDENTITY("core-kernel-v2", CLOISTER_KERNEL_HOSTS, BIT(1));

#define TICK_NS (4 * NS_PER_MS)

/* Knuth's MMIX generator. */
#define LOTTERY_MULTIPLIER 6364136223846793005ULL
#define LOTTERY_INCREMENT  1442695040888963407ULL
#define LOTTERY_SHIFT	   33

#define COPY_FIELDS(to, from)                                                  \
	do {                                                                   \
		(to)->root = (from)->root;                                     \
		(to)->threads = (from)->threads;                               \
		(to)->ready_priorities = (from)->ready_priorities;             \
		(to)->timers = (from)->timers;                                 \
		(to)->bound_lines = (from)->bound_lines;                       \
		memcpy((to)->ready, (from)->ready, sizeof((to)->ready));       \
		memcpy((to)->waiters, (from)->waiters, sizeof((to)->waiters)); \
		memcpy((to)->lines, (from)->lines, sizeof((to)->lines));       \
	} while (0)

bool kcb_import(const void *from, kcb_t *to)
{
	const struct kcb_v1 *old = from;

	to->version = KCB_VERSION;
	to->lottery = read_tsc();
	COPY_FIELDS(to, old);
	return true;
}

void kcb_export(const kcb_t *from, void *to, uint64_t version)
{
	struct kcb_v1 *old = to;

	old->version = version;
	COPY_FIELDS(old, from);
}

void scheduler_start(void)
{
}

/* Each ready thread that it passes may take the place of the winner so far. */
static struct thread *draw(kcb_t *kcb)
{
	struct thread *winner = NULL;
	uint64_t tickets = 0;

	for_each_thread(thread, kcb->threads, RING_ALL) {
		kcb->lottery = kcb->lottery * LOTTERY_MULTIPLIER + LOTTERY_INCREMENT;
		if (thread->state == THREAD_READY &&
		    (kcb->lottery >> LOTTERY_SHIFT) % ++tickets == 0)
			winner = thread;
	}
	return winner;
}

void scheduler_choose(void)
{
	struct core_node *first = kernel.node->next;
	uint64_t now = cpu_time();

	cpu_set_timer(now - now % TICK_NS + TICK_NS);
	for_each_node(node, first) {
		struct thread *winner;

		node_select(node);
		wait_expire(node, now);
		winner = draw(kernel.kcb);
		if (winner) {
			thread_dispatch(winner);
			return;
		}
	}
	cpu_idle();
}
