// SPDX-License-Identifier: BSD-2-Clause
/* Converts between the TSC and nanoseconds, without overflow for any time that fits the result. */
#include <cloister/inmate/start.h>
#include <cloister/inmate/timer.h>

static uint64_t scale(uint64_t value, uint32_t multiplier, uint32_t divisor)
{
	return value / divisor * multiplier + value % divisor * multiplier / divisor;
}

uint64_t ns_to_cycles(uint64_t ns)
{
	return scale(ns, cell.tsc_khz, NS_PER_MS);
}

uint64_t cycles_to_ns(uint64_t cycles)
{
	return scale(cycles, NS_PER_MS, cell.tsc_khz);
}

void delay_ns(uint64_t ns)
{
	uint64_t end = read_tsc() + ns_to_cycles(ns);

	while (read_tsc() < end)
		cpu_relax();
}
