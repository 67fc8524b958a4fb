// SPDX-License-Identifier: GPL-2.0-only
/*
 * The real-time kernel. A thread keeps the CPU until it blocks or yields: there is no timer, and
 * the APIC holds back every interrupt but root's request to change the kernel. With no thread to
 * run it polls, which also spares a periodic program the time that a CPU takes to wake up.
 */
#include <cloister/inmate/apic.h>
#include "kernel.h"

KERNEL_IDENTITY("core-kernel-rt", 0, 0);

#define PRIORITY_CLASS 0x10
#define ONLY_REQUESTS  (CLOISTER_REQUEST_VECTOR - PRIORITY_CLASS)

void scheduler_start(void)
{
}

static void take_pending_interrupts(void)
{
	write_msr(APIC_TPR, ALL_BUT_EXCEPTIONS);
	(void)read_msr(APIC_TPR); /* WRMSR to the x2APIC is not serialising */
	interrupts_enable();
	cpu_relax();
	cpu_relax(); /* STI holds interrupts off for one instruction */
	interrupts_disable();
	write_msr(APIC_TPR, ONLY_REQUESTS);
}

void scheduler_choose(void)
{
	while (!kernel.current) {
		take_pending_interrupts();
		wait_expire(kernel.node, cpu_time());
		if (first_ready(kernel.kcb))
			thread_dispatch(first_ready(kernel.kcb));
	}
}
