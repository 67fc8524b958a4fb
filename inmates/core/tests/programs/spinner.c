// SPDX-License-Identifier: GPL-2.0-only
/*
 * Node 0 spins, and reports how often the kernel was entered in each stretch. There is plenty to
 * enter it for: a thread that wants to run every millisecond, and other nodes that ring its
 * doorbell.
 */
#include "family.h"

#define STRETCH_NS (200 * NS_PER_MS)

static volatile uint32_t rings, ticks;

static void tick(void *unused)
{
	(void)unused;
	for (;; ticks++) {
		sleep_until(clock_now() + NS_PER_MS);
		if (core_view->node)
			core_ring(CAP_KCB, 0, 0);
	}
}

int main(int count, char **arguments)
{
	cap_t ticker;

	(void)count, (void)arguments;
	if (core_view->node)
		tick(NULL);
	EXPECT_OK(interrupt_attach(CAP_KCB, 0, &rings));
	EXPECT_OK(thread_spawn(tick, NULL, &ticker));
	for (;;) {
		uint32_t changes = core_view->changes, rung = rings, ticked = ticks;
		uint64_t entries = core_view->entries, end = clock_now() + STRETCH_NS;
		char line[CONSOLE_WHOLE_BYTES];

		while (clock_now() < end)
			;
		format_string(line, sizeof(line), "under %s: %lu entries, %u rings, %u ticks",
			      (const char *)core_view->kernel, core_view->entries - entries,
			      rings - rung, ticks - ticked);
		if (changes == core_view->changes)
			printf("after %u changes, %s\n", changes, line);
	}
}
