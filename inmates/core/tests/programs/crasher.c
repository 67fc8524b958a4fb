// SPDX-License-Identifier: GPL-2.0-only
/* Faults, panics, or feeds the watchdog once and hangs, as its argument says. */
#include <cloister/core/program.h>
#include "../../../tests/common/mishaps.h"

static LANDMARK void give_up(void)
{
	panic("last words");
}

int main(int count, char **arguments)
{
	(void)count;
	if (!strcmp(arguments[1], "fault"))
		accomplice();
	if (!strcmp(arguments[1], "panic"))
		give_up();
	watchdog_feed();
	stuck();
	return 0;
}
