// SPDX-License-Identifier: BSD-2-Clause
/* The APIC timer. Its LVT is written once, since that exits; arming writes one register. */
#include <cloister/inmate/apic.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/timer.h>

#define FRACTION_BITS 32

static bool has_deadline;
static uint64_t ticks_per_cycle; /* with FRACTION_BITS, rounded up */

void timer_init(unsigned int vector)
{
	has_deadline = cpuid(CPUID_FEATURES, 0).ecx & CPUID_FEATURES_ECX_TSC_DEADLINE;
	ticks_per_cycle = ((uint64_t)cell.apic_timer_khz << FRACTION_BITS) / cell.tsc_khz + 1;
	write_msr(APIC_DIVIDE, APIC_DIVIDE_BY_1);
	write_msr(APIC_LVT_TIMER, vector | (has_deadline ? APIC_LVT_TSC_DEADLINE : 0));
	fence_before_apic_write();
}

/* Never 0, which would stop the timer. */
static uint32_t ticks_until(uint64_t deadline)
{
	uint64_t now = read_tsc();
	unsigned __int128 ticks;

	if (deadline <= now)
		return 1;
	ticks = (unsigned __int128)(deadline - now) * ticks_per_cycle >> FRACTION_BITS;
	return ticks < UINT32_MAX ? (uint32_t)ticks + 1 : UINT32_MAX;
}

void timer_arm(uint64_t deadline)
{
	if (has_deadline)
		write_msr(MSR_TSC_DEADLINE, deadline ? deadline : 1);
	else
		write_msr(APIC_INITIAL_COUNT, ticks_until(deadline));
}

void timer_cancel(void)
{
	write_msr(has_deadline ? MSR_TSC_DEADLINE : APIC_INITIAL_COUNT, 0);
}
