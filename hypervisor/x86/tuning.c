// SPDX-License-Identifier: GPL-2.0-only
/* Classes of service (Intel's RDT, AMD's PQoS), and clock speed. */
#include "x86/x86.h"

#define CPUID_7_EBX_RDT_A BIT(15)
#define CPUID_88_EBX_MBE  BIT(6)
#define CPUID_RDT	  0x10 /* a resource is a bit of its EBX, and a subleaf */
#define RDT_L3		  1
#define RDT_MBA		  3
#define RDT_LAST_WAY	  MASK(4, 0)
#define RDT_MBA_LINEAR	  BIT(2)
#define CPUID_AMD_QOS	  0x80000020
#define PERCENT		  100

#define MSR_PLATFORM_INFO    0xce
#define MSR_PERF_CTL	     0x199
#define BASE_RATIO	     MASK(15, 8) /* in both of those */
#define MSR_HWP_CAPABILITIES 0x771
#define MSR_HWP_REQUEST	     0x774
#define MSR_AMD_PERF_CTL     0xc0010062
#define MSR_CPPC_CAP1	     0xc00102b0
#define MSR_CPPC_REQ	     0xc00102b3

static void add_resource(struct cpuid resource)
{
	shareable.classes = MIN(shareable.classes ?: MAX_SHARES, (uint16_t)resource.edx + 1U);
}

void tuning_probe(void)
{
	bool has_rdt = cpuid(CPUID_MORE_FEATURES, 0).ebx & CPUID_7_EBX_RDT_A;
	uint32_t resources = has_rdt ? cpuid(CPUID_RDT, 0).ebx : 0;

	if (resources & BIT(RDT_L3)) {
		shareable.ways = FIELD(cpuid(CPUID_RDT, RDT_L3).eax, RDT_LAST_WAY) + 1;
		shareable.device_ways = cpuid(CPUID_RDT, RDT_L3).ebx;
		add_resource(cpuid(CPUID_RDT, RDT_L3));
	}
	if (resources & BIT(RDT_MBA) && cpuid(CPUID_RDT, RDT_MBA).ecx & RDT_MBA_LINEAR) {
		shareable.bandwidth_control = CLOISTER_BANDWIDTH_PERCENT;
		shareable.most_bandwidth = PERCENT;
		add_resource(cpuid(CPUID_RDT, RDT_MBA));
	} else if (cpuid(CPUID_ADDRESS_SIZES, 0).ebx & CPUID_88_EBX_MBE) {
		shareable.bandwidth_control = CLOISTER_BANDWIDTH_ABSOLUTE;
		shareable.most_bandwidth = BIT(cpuid(CPUID_AMD_QOS, 1).eax);
		add_resource(cpuid(CPUID_AMD_QOS, 1));
	}
}

/* Intel takes a delay in per cent. AMD takes a rate, and one past the largest for no limit. */
void arch_set_class(unsigned int index, uint64_t ways, uint64_t bandwidth)
{
	if (shareable.ways)
		try_wrmsr(MSR_L3_MASKS + index, ways);
	if (shareable.bandwidth_control == CLOISTER_BANDWIDTH_PERCENT)
		try_wrmsr(MSR_MBA_DELAYS + index, bandwidth ? PERCENT - bandwidth : 0);
	else if (shareable.bandwidth_control == CLOISTER_BANDWIDTH_ABSOLUTE)
		try_wrmsr(MSR_AMD_BANDWIDTHS + index, bandwidth ?: shareable.most_bandwidth);
}

/*
 * Linux leaves a CPU that it takes offline at its lowest speed, and a cell cannot change that. So
 * ask for at least the guaranteed speed and up to the highest, in whichever way the CPU knows.
 */
static void run_at_full_speed(void)
{
	uint8_t levels[sizeof(uint64_t)];
	uint64_t info;

	if (try_rdmsr(MSR_HWP_CAPABILITIES, (uint64_t *)levels)) /* highest, guaranteed */
		try_wrmsr(MSR_HWP_REQUEST, levels[0] << 8 | levels[1]);
	else if (try_rdmsr(MSR_PLATFORM_INFO, &info))
		try_wrmsr(MSR_PERF_CTL, info & BASE_RATIO);
	if (try_rdmsr(MSR_CPPC_CAP1, (uint64_t *)levels)) /* two low ones, nominal, highest */
		try_wrmsr(MSR_CPPC_REQ, levels[2] << 8 | levels[3]);
	try_wrmsr(MSR_AMD_PERF_CTL, 0);
}

void tuning_apply(void)
{
	shares_apply(&this_cpu.arch.shares_seen);
	if (shareable.classes)
		try_wrmsr(MSR_PQR_ASSOC, join(this_cpu.cell->share, 0));
	if (this_cpu.cell != &root_cell)
		run_at_full_speed();
}
