// SPDX-License-Identifier: GPL-2.0-only
/* Fails, hangs, floods its console or counts for a debugger, as its command line says. */
#include "../common/mishaps.h"
#include "../common/testing.h"

volatile uint64_t counts[2];
volatile bool leave;

static LANDMARK void give_up(void)
{
	panic("last words: \033]0;title\a\033[2J\xc2\x9b"
	      "31m\xff.");
}

static void feed_then_hang(void)
{
	printf("feeding a watchdog of %u ms\n", watchdog_timeout_ms());
	while (console_poll() < 0)
		watchdog_feed();
	stuck();
}

static void flood(void)
{
	for (uint64_t line = 0;; line++)
		printf("\033[2J\033]0;title\a%0200lu\n", line);
}

static LANDMARK void tally(unsigned int cpu)
{
	counts[cpu]++;
}

static LANDMARK void count(void)
{
	while (!leave) {
		tally(cpu_index());
		watchdog_feed();
	}
	if (!cpu_index())
		exit(0);
}

static void count_on_two(void)
{
	cpu_start(1, count);
	printf("counting\n");
	count();
}

int main(void)
{
	/* In this order, since a Linux cell's arguments have a "panic" too. */
	static const struct scenario scenarios[] = {
		{ "fault", accomplice }, { "feed", feed_then_hang }, { "panic", give_up },
		{ "flood", flood },	 { "count", count_on_two },  { "hang", stuck },
	};

	run_scenarios(scenarios, ARRAY_SIZE(scenarios));
	return 0;
}
