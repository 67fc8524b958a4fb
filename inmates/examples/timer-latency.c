// SPDX-License-Identifier: BSD-2-Clause
/*
 * Measures how long after its deadline a timer interrupt's handler runs, and prints the figures
 * every second until the cell is stopped. Arguments: `period-us=N` (1000); `poll`, to spin between
 * interrupts instead of halting.
 */
#include <cloister/inmate.h>

enum {
	TIMER_VECTOR = FIRST_INTERRUPT_VECTOR,
	DEFAULT_PERIOD_US = 1000,
	MAX_PERIOD_US = 1000000
};

struct latencies {
	uint64_t count, sum, min, max; /* in cycles */
};

static struct latencies latencies;
static uint64_t deadline, period;

static void record(uint64_t latency)
{
	if (!latencies.count || latency < latencies.min)
		latencies.min = latency;
	if (latency > latencies.max)
		latencies.max = latency;
	latencies.sum += latency;
	latencies.count++;
}

static void on_timer(unsigned int vector)
{
	uint64_t now = read_tsc();

	(void)vector;
	if (now >= deadline) {
		record(now - deadline);
		deadline = now + period;
	}
	timer_arm(deadline);
}

/* Interrupts are off before and after. */
static void measure_for_a_second(bool poll)
{
	uint64_t end = read_tsc() + ns_to_cycles(NS_PER_SECOND);

	latencies = (struct latencies){ 0 };
	deadline = read_tsc() + period;
	timer_arm(deadline);
	while (read_tsc() < end || !latencies.count) {
		if (poll) {
			interrupts_enable();
			cpu_relax();
			interrupts_disable();
		} else {
			wait_for_interrupt();
		}
	}
}

int main(void)
{
	uint64_t period_us = argument_number("period-us", DEFAULT_PERIOD_US);
	bool poll = argument_given("poll");

	if (!period_us || period_us > MAX_PERIOD_US)
		panic("period-us must be from 1 to %u", MAX_PERIOD_US);
	period = ns_to_cycles(period_us * NS_PER_US);
	interrupt_set_handler(TIMER_VECTOR, on_timer);
	timer_init(TIMER_VECTOR);
	for (;;) {
		measure_for_a_second(poll);
		printf("timer latency: min %lu ns, mean %lu ns, max %lu ns (%lu interrupts)\n",
		       cycles_to_ns(latencies.min), cycles_to_ns(latencies.sum / latencies.count),
		       cycles_to_ns(latencies.max), latencies.count);
	}
}
