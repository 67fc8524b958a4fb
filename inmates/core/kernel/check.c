// SPDX-License-Identifier: GPL-2.0-only
/* The debug kernel's look over a KCB, which it takes each time that it schedules. */
#include "kernel.h"
#include "ring.h"

#define REQUIRE(condition) ((condition) ? (void)0 : kernel_panic("broken KCB: %s", #condition))

static bool ring_holds(struct thread *ring, const struct thread *wanted, enum ring_kind kind)
{
	for_each_thread(thread, ring, kind) {
		REQUIRE(thread->rings[kind].next->rings[kind].previous == thread);
		if (thread == wanted)
			return true;
	}
	return false;
}

static bool is_where_its_state_says(const kcb_t *kcb, const struct thread *thread)
{
	const struct endpoint *endpoint = thread->partner;

	switch (thread->state) {
	case THREAD_READY:
		return ring_holds(kcb->ready[thread->priority], thread, RING_QUEUE) !=
		       (thread == kernel.current);
	case THREAD_WAITING:
		return ring_holds(kcb->waiters[kcb_wait_bucket(thread->partner)], thread,
				  RING_QUEUE) &&
		       ring_holds(kcb->timers, thread, RING_TIMER) ==
			       (thread->deadline != CORE_FOREVER);
	case THREAD_CALLING:
		return ring_holds(endpoint->callers, thread, RING_QUEUE);
	case THREAD_RECEIVING:
		return ring_holds(endpoint->receivers, thread, RING_QUEUE);
	case THREAD_CALLED:
		return ((const struct thread *)thread->partner)->caller == thread;
	default:
		return thread->state == THREAD_STOPPED;
	}
}

void kcb_check(const kcb_t *kcb)
{
	uint64_t deadline = 0;

	REQUIRE(kcb->version == KCB_VERSION);
	for_each_thread(thread, kcb->threads, RING_ALL) {
		REQUIRE(is_where_its_state_says(kcb, thread));
		REQUIRE(!thread->caller || (thread->caller->state == THREAD_CALLED &&
					    thread->caller->partner == thread));
	}
	for (unsigned int priority = 0; priority < CORE_PRIORITIES; priority++) {
		REQUIRE(!kcb->ready[priority] == !(kcb->ready_priorities & BIT(priority)));
		for_each_thread(thread, kcb->ready[priority], RING_QUEUE)
			REQUIRE(thread->state == THREAD_READY && thread->priority == priority);
	}
	for_each_thread(thread, kcb->timers, RING_TIMER) {
		REQUIRE(thread->state == THREAD_WAITING && thread->deadline >= deadline);
		deadline = thread->deadline;
	}
	for (unsigned int line = 0; line < CORE_INTERRUPTS; line++)
		REQUIRE(!kcb->lines[line] == !(kcb->bound_lines & BIT(line)));
}
