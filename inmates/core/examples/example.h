/* SPDX-License-Identifier: BSD-2-Clause */
/* The examples check all that they do, so that they show what a swap or a move must not disturb. */
#ifndef CORE_EXAMPLE_H
#define CORE_EXAMPLE_H

#include <cloister/core/program.h>

#define FAILED(pattern, ...)                                                          \
	(printf("node %u: %s FAILED: " pattern "\n", core_view->node, program_name(), \
		##__VA_ARGS__),                                                       \
	 stop_cell(EXIT_FAILURE))

/* Far longer than any pause, even in an emulator on a busy machine. */
#define LOST_AFTER_NS (60 * NS_PER_SECOND)
#define REPORT_NS     NS_PER_SECOND
#define REST_NS	      (2 * NS_PER_MS)

#define SURVIVAL_CHANGES 10
#define SURVIVAL_ROUNDS	 3 /* more than the change itself can have set off */

/* Spreads a number over all 64 bits. */
static inline uint64_t scramble(uint64_t number)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return (number ^ number >> 7) * golden_ratio;
}

static inline bool time_to_report(uint64_t *next)
{
	if (clock_now() < *next)
		return false;
	*next = clock_now() + REPORT_NS;
	return true;
}

/*
 * A move raises every interrupt and a swap sets the timer anew, which would cover up what the
 * change before had lost. So after some changes each example says that it still gets on by itself,
 * and a test can wait for that. Call this once a round.
 */
static inline void report_survival(void)
{
	static uint32_t changes, rounds;

	if (changes != core_view->changes) {
		changes = core_view->changes;
		rounds = 0;
	}
	if (changes % SURVIVAL_CHANGES == 0 && ++rounds == SURVIVAL_ROUNDS)
		printf("node %u: past change %u: %s\n", core_view->node, changes, program_name());
}

#endif
