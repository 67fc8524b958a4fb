// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls and replies between the threads of one node. A message is four registers, which stay in the
 * sender until a receiver is there. The CPU passes straight on, without the scheduler, unless a
 * ready thread has a better claim.
 */
#include "kernel.h"
#include "ring.h"

static void copy_words(struct core_registers *to, const struct core_registers *from)
{
	to->rsi = from->rsi;
	to->rdx = from->rdx;
	to->r10 = from->r10;
	to->r8 = from->r8;
}

static void describe_fault(struct core_registers *to, const struct thread *faulted)
{
	to->rsi = faulted->registers.vector;
	to->rdx = faulted->registers.error_code;
	to->r10 = faulted->fault_address;
	to->r8 = faulted->registers.rip;
}

static void deliver(struct thread *caller, struct thread *receiver)
{
	if (caller->faulted)
		describe_fault(&receiver->registers, caller);
	else
		copy_words(&receiver->registers, &caller->registers);
	receiver->registers.rdi = caller->faulted ? CORE_MESSAGE_FAULT : CORE_MESSAGE_CALL;
	receiver->registers.r9 = caller->badge;
	receiver->caller = caller;
	caller->state = THREAD_CALLED;
	caller->partner = receiver;
}

/* The current thread has blocked, and `next` goes on in what is left of its turn. */
static void pass_cpu(struct thread *next)
{
	if (next->priority == kernel.current->priority ||
	    !(kernel.kcb->ready_priorities >> next->priority)) {
		next->state = THREAD_READY;
		kernel.current = next;
		return;
	}
	kernel.current = NULL;
	thread_make_ready(kernel.kcb, next);
}

static void enqueue(struct thread **ring, struct endpoint *endpoint, enum thread_state state)
{
	kernel.current->state = state;
	kernel.current->partner = endpoint;
	ring_append(ring, kernel.current, RING_QUEUE);
}

void message_call(const struct capability *capability)
{
	struct endpoint *endpoint = capability->object;
	struct thread *receiver = endpoint->receivers;

	kernel.current->badge = capability->badge;
	if (!receiver) {
		enqueue(&endpoint->callers, endpoint, THREAD_CALLING);
		kernel.current = NULL;
		return;
	}
	ring_remove(&endpoint->receivers, receiver, RING_QUEUE);
	deliver(kernel.current, receiver);
	pass_cpu(receiver);
}

/* Returns the thread that the reply lets go on, if one was owed. */
static struct thread *answer_caller(void)
{
	struct thread *caller = kernel.current->caller;

	if (!caller)
		return NULL;
	if (!caller->faulted)
		copy_words(&caller->registers, &kernel.current->registers);
	caller->faulted = false;
	kernel.current->caller = NULL;
	return caller;
}

void message_reply(void)
{
	struct thread *answered = answer_caller();

	if (answered)
		thread_make_ready(kernel.kcb, answered);
}

void message_receive(struct endpoint *endpoint)
{
	struct thread *caller = endpoint->callers, *answered;

	if (caller) {
		message_reply();
		ring_remove(&endpoint->callers, caller, RING_QUEUE);
		deliver(caller, kernel.current);
		return;
	}
	answered = answer_caller();
	enqueue(&endpoint->receivers, endpoint, THREAD_RECEIVING);
	if (answered)
		pass_cpu(answered);
	else
		kernel.current = NULL;
}

void message_fault(void)
{
	const struct capability *endpoint = &kernel.current->slots[THREAD_FAULTS];

	if (endpoint->type != CORE_ENDPOINT) {
		thread_stop(kernel.current);
		return;
	}
	kernel.current->faulted = true;
	message_call(endpoint);
}
