// SPDX-License-Identifier: GPL-2.0-only
/* A thread's life, and its moves between the rings that its states stand for. */
#include "entry.h"
#include "kernel.h"
#include "ring.h"

#define XSAVE_MXCSR_OFFSET 24
#define RFLAGS_PROGRAMS	   0x240dd5 /* the arithmetic flags, TF, DF, AC and ID */

void thread_init(struct thread *thread)
{
	const uint32_t mxcsr = MXCSR_DEFAULT; /* XRSTOR resets all else, given a zeroed header */

	memcpy(&thread->vector_state[XSAVE_MXCSR_OFFSET], &mxcsr, sizeof(mxcsr));
	thread->registers = (struct core_registers){ .vector = VECTOR_NONE,
						     .cs = USER_CODE,
						     .ss = USER_DATA,
						     .rflags = RFLAGS_FIXED | RFLAGS_IF };
	ring_append(&kernel.kcb->threads, thread, RING_ALL);
}

void thread_make_ready(kcb_t *kcb, struct thread *thread)
{
	thread->state = THREAD_READY;
	ring_append(&kcb->ready[thread->priority], thread, RING_QUEUE);
	kcb->ready_priorities |= BIT(thread->priority);
	kernel.replan = true;
}

static void leave_ready_ring(struct thread *thread)
{
	struct thread **ring = &kernel.kcb->ready[thread->priority];

	ring_remove(ring, thread, RING_QUEUE);
	if (!*ring)
		kernel.kcb->ready_priorities &= ~BIT(thread->priority);
}

void thread_dispatch(struct thread *thread)
{
	leave_ready_ring(thread);
	kernel.current = thread;
}

void thread_preempt(bool keeps_turn)
{
	struct thread *thread = kernel.current;

	if (!thread)
		return;
	kernel.current = NULL;
	thread_make_ready(kernel.kcb, thread);
	if (keeps_turn)
		kernel.kcb->ready[thread->priority] = thread;
}

void node_select(struct core_node *node)
{
	thread_preempt(true);
	kernel.node = node;
	kernel.kcb = node->kcb;
}

static void unblock(struct thread *thread)
{
	struct endpoint *endpoint = thread->partner;

	if (thread->state == THREAD_WAITING)
		wait_end(kernel.kcb, thread);
	else if (thread->state == THREAD_CALLING)
		ring_remove(&endpoint->callers, thread, RING_QUEUE);
	else if (thread->state == THREAD_RECEIVING)
		ring_remove(&endpoint->receivers, thread, RING_QUEUE);
	else
		((struct thread *)thread->partner)->caller = NULL;
	if (!thread->faulted)
		thread->registers.rax = CORE_ERROR_CANCELLED;
}

void thread_stop(struct thread *thread)
{
	if (thread == kernel.current)
		kernel.current = NULL;
	else if (thread->state == THREAD_READY)
		leave_ready_ring(thread);
	else if (thread->state != THREAD_STOPPED)
		unblock(thread);
	thread->state = THREAD_STOPPED;
	thread->faulted = false;
}

void thread_cancel(struct thread *thread)
{
	bool faulted = thread->faulted;

	thread_stop(thread);
	if (!faulted)
		thread_make_ready(kernel.kcb, thread);
}

void thread_destroy(struct thread *thread)
{
	thread_stop(thread);
	if (thread->caller)
		thread_cancel(thread->caller);
	cpu_unload();
	ring_remove(&kernel.kcb->threads, thread, RING_ALL);
}

void thread_set_priority(struct thread *thread, uint8_t priority)
{
	bool queued = thread->state == THREAD_READY && thread != kernel.current;

	if (queued)
		leave_ready_ring(thread);
	thread->priority = priority;
	if (queued)
		thread_make_ready(kernel.kcb, thread);
	kernel.replan = true;
}

void thread_read_context(const struct thread *thread, struct core_context *context)
{
	cpu_unload();
	context->registers = thread->registers;
	context->fs_base = thread->fs_base;
	context->gs_base = thread->gs_base;
}

enum core_error thread_write_context(struct thread *thread, const struct core_context *context)
{
	/* Copied before it is checked, since another node may be writing it. */
	struct core_registers registers = context->registers;
	uint64_t fs_base = context->fs_base, gs_base = context->gs_base;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->state != THREAD_STOPPED && !thread->faulted)
		return CORE_ERROR_STATE;
	if (registers.rip >= CORE_USER_END || fs_base >= CORE_USER_END || gs_base >= CORE_USER_END)
		return CORE_ERROR_ADDRESS;

	cpu_unload();
	registers.vector = VECTOR_NONE;
	registers.cs = USER_CODE;
	registers.ss = USER_DATA;
	registers.rflags = (registers.rflags & RFLAGS_PROGRAMS) | RFLAGS_FIXED | RFLAGS_IF;
	thread->registers = registers;
	thread->fs_base = fs_base;
	thread->gs_base = gs_base;
	return CORE_OK;
}
