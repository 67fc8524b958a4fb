// SPDX-License-Identifier: GPL-2.0-only
/* Time is the TSC, which every guest reads as it is. So kvmclock's pages are written only once. */
#include "x86/x86.h"

#define PM_TIMER_HZ	  3579545 /* ACPI 6.5, 4.8.3.3 */
#define PM_TIMER_MASK	  MASK(23, 0)
#define CALIBRATION_TICKS (PM_TIMER_HZ / 20)
#define SAMPLE_TRIES	  32
#define KILO		  1000ULL
#define NANOSECONDS	  (KILO * KILO * KILO)

/* Linux's Documentation/virt/kvm/x86/msr.rst has these two. */
struct PACKED pvclock {
	uint32_t version, padding;
	uint64_t tsc_timestamp, system_time;
	uint32_t tsc_to_system_mul;
	int8_t tsc_shift;
	uint8_t flags, more_padding[2];
};

struct pvclock_wall {
	uint32_t version, seconds, nanoseconds;
};

_Static_assert(sizeof(struct pvclock) == 32, "pvclock_vcpu_time_info");

#define PVCLOCK_ENABLED	   BIT(0)
#define PVCLOCK_VERSION	   2 /* even: no update is under way */
#define PVCLOCK_TSC_STABLE BIT(0)

uint32_t apic_timer_khz;
static struct pvclock pvclock = { .version = PVCLOCK_VERSION, .flags = PVCLOCK_TSC_STABLE };
static uint64_t time_at_tsc_zero;

struct sample {
	uint64_t tsc;
	uint32_t pm_timer, apic_timer;
};

/* The quickest of many tries, so that an SMI in the middle of one does not count. */
static struct sample sample_clocks(void)
{
	uint64_t shortest = UINT64_MAX;
	struct sample best = { 0 };

	for (unsigned int i = 0; i < SAMPLE_TRIES; i++) {
		struct sample sample;
		uint64_t took;

		sample.tsc = rdtsc();
		sample.pm_timer = port_read(machine.timer_port, sizeof(uint32_t));
		sample.apic_timer = rdmsr(APIC_TIMER_CURRENT);
		took = rdtsc() - sample.tsc;
		if (took < shortest) {
			shortest = took;
			best = sample;
		}
	}
	return best;
}

void clock_calibrate(void)
{
	struct sample first, last;
	uint64_t ticks, khz;

	wrmsr(APIC_LVT_TIMER, LVT_MASKED);
	wrmsr(APIC_TIMER_DIVIDE, APIC_DIVIDE_BY_1);
	wrmsr(APIC_TIMER_INITIAL, UINT32_MAX);
	first = sample_clocks();
	do {
		last = sample_clocks();
		ticks = (last.pm_timer - first.pm_timer) & PM_TIMER_MASK;
	} while (ticks < CALIBRATION_TICKS);
	wrmsr(APIC_TIMER_INITIAL, 0);

	machine.tsc_khz = (last.tsc - first.tsc) * PM_TIMER_HZ / ticks / KILO;
	apic_timer_khz =
		(uint64_t)(first.apic_timer - last.apic_timer) * PM_TIMER_HZ / ticks / KILO;
	for (khz = MAX(machine.tsc_khz, 1); khz <= NANOSECONDS / KILO; khz *= 2)
		pvclock.tsc_shift++;
	pvclock.tsc_to_system_mul = (NANOSECONDS / KILO << 32) / khz;
}

uint64_t arch_nanoseconds(void)
{
	return (unsigned __int128)(rdtsc() << pvclock.tsc_shift) * pvclock.tsc_to_system_mul >> 32;
}

void clock_delay(uint64_t microseconds)
{
	uint64_t end = arch_nanoseconds() + microseconds * KILO;

	while (arch_nanoseconds() < end)
		__builtin_ia32_pause();
}

void arch_set_time(uint64_t nanoseconds)
{
	STORE(time_at_tsc_zero, nanoseconds - MIN(nanoseconds, arch_nanoseconds()));
}

bool kvmclock_write(uint32_t msr, uint64_t value)
{
	uint64_t start = LOAD(time_at_tsc_zero);
	struct pvclock_wall wall = { PVCLOCK_VERSION, start / NANOSECONDS, start % NANOSECONDS };

	if (msr == MSR_KVM_WALL_CLOCK)
		return space_copy(this_cpu.cell, value, &wall, sizeof(wall), RIGHT_WRITE);
	return !(value & PVCLOCK_ENABLED) || space_copy(this_cpu.cell, value - PVCLOCK_ENABLED,
							&pvclock, sizeof(pvclock), RIGHT_WRITE);
}
