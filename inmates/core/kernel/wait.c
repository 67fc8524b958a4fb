// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sleeping on a word of memory, until a deadline. Words are told apart by where they are in memory,
 * so programs that share a frame can wake each other. Deadlines are on the node's own clock.
 */
#include "kernel.h"
#include "ring.h"

static struct thread **bucket_of(kcb_t *kcb, const void *word)
{
	return &kcb->waiters[kcb_wait_bucket(word)];
}

/* New deadlines tend to be the latest, so the search starts at the end. */
static void add_timer(struct thread **timers, struct thread *thread)
{
	struct thread *next = *timers;

	if (!next || thread->deadline < next->deadline) {
		ring_append(timers, thread, RING_TIMER);
		*timers = thread;
		return;
	}
	while (next->rings[RING_TIMER].previous->deadline > thread->deadline)
		next = next->rings[RING_TIMER].previous;
	ring_insert_before(next, thread, RING_TIMER);
}

void wait_begin(uint32_t *word, uint64_t deadline)
{
	struct thread *thread = kernel.current;

	thread->state = THREAD_WAITING;
	thread->partner = word;
	thread->deadline = deadline;
	ring_append(bucket_of(kernel.kcb, word), thread, RING_QUEUE);
	if (deadline != CORE_FOREVER)
		add_timer(&kernel.kcb->timers, thread);
	kernel.current = NULL;
}

void wait_end(kcb_t *kcb, struct thread *thread)
{
	ring_remove(bucket_of(kcb, thread->partner), thread, RING_QUEUE);
	if (thread->deadline != CORE_FOREVER)
		ring_remove(&kcb->timers, thread, RING_TIMER);
}

uint64_t wait_wake(kcb_t *kcb, const uint32_t *word, uint64_t count)
{
	struct thread *next = *bucket_of(kcb, word), *last, *thread = NULL;
	uint64_t woken = 0;

	if (!next)
		return 0;
	last = next->rings[RING_QUEUE].previous;
	while (thread != last && woken < count) {
		thread = next;
		next = thread->rings[RING_QUEUE].next;
		if (thread->partner != word)
			continue;
		wait_end(kcb, thread);
		thread_make_ready(kcb, thread);
		woken++;
	}
	return woken;
}

uint64_t wait_expire(struct core_node *node, uint64_t now)
{
	uint64_t time = node_time(node, now), next;
	kcb_t *kcb = node->kcb;
	struct thread *thread;

	while ((thread = kcb->timers) && thread->deadline <= time) {
		wait_end(kcb, thread);
		thread->registers.rax = CORE_ERROR_TIMEOUT;
		thread_make_ready(kcb, thread);
	}
	if (!thread || __builtin_add_overflow(now, thread->deadline - time, &next))
		return CORE_FOREVER;
	return next;
}
