// SPDX-License-Identifier: BSD-2-Clause
/* The peer's bell and the clock, in user mode on the core kernel. Neither enters the kernel. */
#include "core.h"
#include <cloister/call.h>

void link_host_ring(uint32_t bell)
{
	static enum {
		UNKNOWN,
		AMD,
		INTEL
	} vendor;

	if (!vendor)
		vendor = cpuid(CPUID_VENDOR, 0).ebx == CPUID_VENDOR_INTEL_EBX ? INTEL : AMD;
	cloister_hypercall(vendor == INTEL, CLOISTER_CALL_RING, bell, 0, 0, 0);
}

uint64_t link_clock(void)
{
	return clock_now();
}
