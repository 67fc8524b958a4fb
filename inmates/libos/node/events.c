// SPDX-License-Identifier: BSD-2-Clause
/*
 * A kernel thread can wait for one word only, so each interrupt has a helper thread that waits for
 * it, and so have the alarm and the doorbell that other nodes ring. A helper only notes its event
 * and tells the runner.
 */
#include "node/internal.h"
#include "threads/cores.h"

struct node_interrupt {
	volatile uint32_t count;
	cap_t capability;
	void (*handle)(void *context);
	void *context;
};

static struct node_interrupt interrupts[CORE_INTERRUPTS];
static unsigned int interrupt_count;
static uint64_t raised; /* a bit for each of them */

static volatile uint32_t has_events;
static volatile bool runner_is_idle;

static struct {
	uint64_t deadline;
	volatile uint32_t changes;
} wakeup = { .deadline = NEVER };

static void announce(void)
{
	has_events = true;
	node_attention = true;
	if (runner_is_idle)
		core_wake(&has_events, 1);
	else if (!this_core->idle) /* or it polls, and will see for itself */
		supervisor_interrupt_runner();
}

static void watch_interrupt(void *argument)
{
	struct node_interrupt *interrupt = argument;

	for (uint32_t seen = 0;;) {
		core_wait(&interrupt->count, seen, NEVER);
		seen = interrupt->count;
		__atomic_fetch_or(&raised, 1ULL << (interrupt - interrupts), __ATOMIC_SEQ_CST);
		announce();
	}
}

static void watch_alarm(void *unused)
{
	(void)unused;
	for (;;) {
		uint32_t seen = wakeup.changes;
		uint64_t deadline = __atomic_load_n(&wakeup.deadline, __ATOMIC_SEQ_CST);

		if (core_wait(&wakeup.changes, seen, deadline) != CORE_ERROR_TIMEOUT)
			continue;
		__atomic_store_n(&wakeup.deadline, NEVER, __ATOMIC_SEQ_CST);
		announce();
	}
}

void node_set_alarm(uint64_t deadline)
{
	if (deadline >= __atomic_load_n(&wakeup.deadline, __ATOMIC_SEQ_CST))
		return;
	__atomic_store_n(&wakeup.deadline, deadline, __ATOMIC_SEQ_CST);
	wakeup.changes++;
	core_wake(&wakeup.changes, 1);
}

static volatile uint32_t rings;

static void watch_peers(void *unused)
{
	(void)unused;
	for (uint32_t seen = 0;;) {
		core_wait(&rings, seen, NEVER);
		seen = rings;
		node_serve_unmapping();
		announce();
	}
}

bool events_start(void)
{
	if (node_peer_count() > 1 &&
	    (interrupt_attach(CAP_KCB, PEER_DOORBELL, &rings) || !helper_start(watch_peers, NULL)))
		return false;
	return helper_start(watch_alarm, NULL);
}

void node_idle(uint64_t deadline)
{
	runner_is_idle = true;
	core_wait(&has_events, false, deadline);
	runner_is_idle = false;
}

bool node_serve_events(void)
{
	if (!has_events)
		return false;
	has_events = false;
	for (uint64_t left = __atomic_exchange_n(&raised, 0, __ATOMIC_SEQ_CST); left;
	     left &= left - 1) {
		const struct node_interrupt *interrupt = &interrupts[__builtin_ctzll(left)];

		interrupt->handle(interrupt->context);
	}
	return true;
}

struct node_interrupt *node_interrupt_create(void (*handle)(void *context), void *context)
{
	struct node_interrupt *interrupt = &interrupts[interrupt_count];

	if (interrupt_count == CORE_INTERRUPTS ||
	    object_create(CORE_INTERRUPT, 0, &interrupt->capability) ||
	    !helper_start(watch_interrupt, interrupt))
		return NULL;
	interrupt->handle = handle;
	interrupt->context = context;
	interrupt_count++;
	return interrupt;
}

bool node_bind_msix(struct node_interrupt *interrupt, unsigned int slot, unsigned int bar,
		    uint64_t entry_offset)
{
	return bind_lastingly(interrupt->capability, CAP_BAR(slot, bar), entry_offset,
			      &interrupt->count);
}

bool node_bind_pin(struct node_interrupt *interrupt, cap_t pin)
{
	return bind_lastingly(interrupt->capability, pin, 0, &interrupt->count);
}

volatile uint32_t *node_interrupt_word(struct node_interrupt *interrupt)
{
	return &interrupt->count;
}

bool node_bind_uart(struct node_interrupt *interrupt)
{
	return node_bind_pin(interrupt, CAP_UART_PIN);
}
