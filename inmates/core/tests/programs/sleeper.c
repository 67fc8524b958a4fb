// SPDX-License-Identifier: BSD-2-Clause
/* Runs no instruction, so that a benchmark can count those of something else. */
#include <cloister/core/program.h>

int main(int count, char **arguments)
{
	(void)count, (void)arguments;
	printf("node %u sleeps\n", core_view->node);
	for (;;)
		sleep_until(CORE_FOREVER);
}
