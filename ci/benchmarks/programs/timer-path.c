// SPDX-License-Identifier: GPL-2.0-only
/*
 * Marks, for the exit meter, all that a CPU runs from halting to its timer's handler. A halted CPU
 * runs nothing, so that is the way from the timer firing to the handler. Argument: `rounds=N`.
 */
#include <cloister/inmate.h>

enum {
	TIMER_VECTOR = FIRST_INTERRUPT_VECTOR,
	DELAY_NS = 2 * NS_PER_MS /* so that the CPU has halted by then */
};

static volatile bool fired;

static inline void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

static void on_timer(unsigned int vector)
{
	(void)vector;
	mark();
	fired = true;
}

int main(void)
{
	interrupt_set_handler(TIMER_VECTOR, on_timer);
	timer_init(TIMER_VECTOR);
	for (uint64_t rounds = argument_number("rounds", 1); rounds; rounds--) {
		fired = false;
		timer_arm(read_tsc() + ns_to_cycles(DELAY_NS));
		mark();
		while (!fired)
			wait_for_interrupt();
	}
	return 0;
}
