/* SPDX-License-Identifier: GPL-2.0-only */
/* Ways to go wrong that a test can find by name, in an inmate, a core program or a Linux one. */
#ifndef TESTS_MISHAPS_H
#define TESTS_MISHAPS_H

#define NOWHERE	 0x123400000000
#define LANDMARK __attribute__((noipa, unused))

static volatile long evidence;

static LANDMARK void culprit(long argument)
{
	evidence = argument;
	*(volatile long *)NOWHERE = argument; /* NOLINT(performance-no-int-to-ptr) */
}

static LANDMARK void accomplice(void)
{
	culprit(42);
	evidence = 0;
}

static LANDMARK void stuck(void)
{
	while (!evidence)
		;
}

#endif
