/* SPDX-License-Identifier: GPL-2.0-only */
/* Rings of threads. No thread points back at a ring's head, so heads can move with their KCB. */
#ifndef CORE_RING_H
#define CORE_RING_H

#include <cloister/core/kcb.h>

#define for_each_thread(each, first, kind)             \
	for (struct thread * (each) = (first); (each); \
	     (each) = (each)->rings[kind].next == (first) ? NULL : (each)->rings[kind].next)

static inline void ring_insert_before(struct thread *next, struct thread *thread,
				      enum ring_kind kind)
{
	struct thread *previous = next->rings[kind].previous;

	thread->rings[kind].next = next;
	thread->rings[kind].previous = previous;
	previous->rings[kind].next = thread;
	next->rings[kind].previous = thread;
}

static inline void ring_append(struct thread **ring, struct thread *thread, enum ring_kind kind)
{
	if (*ring) {
		ring_insert_before(*ring, thread, kind);
		return;
	}
	thread->rings[kind].next = thread->rings[kind].previous = thread;
	*ring = thread;
}

static inline void ring_remove(struct thread **ring, struct thread *thread, enum ring_kind kind)
{
	struct thread *next = thread->rings[kind].next, *previous = thread->rings[kind].previous;

	previous->rings[kind].next = next;
	next->rings[kind].previous = previous;
	if (*ring == thread)
		*ring = next == thread ? NULL : next;
}

#endif
