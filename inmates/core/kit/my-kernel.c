// SPDX-License-Identifier: GPL-2.0-only
/* A kernel to start from: the highest priority runs, in turns on a steady tick. It hosts no nodes.
 */
#include <cloister/inmate/timer.h>
#include "kernel.h"

/* Its name, its flags, and the KCB versions that it converts from and to. */
KERNEL_IDENTITY("my-kernel", 0, 0);

#define TICK_NS NS_PER_MS

/* Variables here keep old values across a move or a rollback, so set them all up in this. */
void scheduler_start(void)
{
}

void scheduler_choose(void)
{
	uint64_t now = cpu_time();

	wait_expire(kernel.node, now);
	thread_preempt(false);
	cpu_set_timer(now - now % TICK_NS + TICK_NS);
	if (!first_ready(kernel.kcb))
		cpu_idle();
	thread_dispatch(first_ready(kernel.kcb));
}
