// SPDX-License-Identifier: GPL-2.0-only
/* As ci/guest/probe.c, in a cell. It takes any interrupt that comes. */
#include <cloister/inmate.h>

int main(void)
{
	printf("spinning\n");
	interrupts_enable();
	for (;;)
		__asm__ volatile("nopl 0x424f5250(%rax)");
}
