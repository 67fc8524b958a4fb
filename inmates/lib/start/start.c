// SPDX-License-Identifier: BSD-2-Clause
/* The C half of start-up, and the way out. */
#include <cloister/inmate/apic.h>
#include <cloister/inmate/start.h>
#include "internal.h"

typedef void constructor(void);

extern constructor *const constructors_start[], *const constructors_end[];

struct cell cell;

void cpu_init(struct cpu *cpu)
{
	const uint32_t mxcsr = MXCSR_DEFAULT;

	cpu->self = cpu;
	cpu->recovery = 0;
	cpu->canary = read_tsc();
	write_msr(MSR_FS_BASE, (uintptr_t)cpu);
	__asm__ volatile("fninit; ldmxcsr %0" : : "m"(mxcsr));
	write_msr(APIC_SVR, APIC_SVR_ENABLE | APIC_SPURIOUS_VECTOR);
}

static void describe_cell(const struct pvh_start_info *start_info)
{
	struct cpuid info = cpuid(CLOISTER_CPUID_INFO, 0);

	cell.start_info = start_info;
	cell.tsc_khz = info.ebx;
	cell.apic_timer_khz = info.ecx;
	cell.id = info.edx;
	cell.vmcall = cpuid(CPUID_VENDOR, 0).ebx == CPUID_VENDOR_INTEL_EBX;
}

static void run_constructors(void)
{
	for (constructor *const *next = constructors_start; next != constructors_end; next++)
		(*next)();
}

void start_inmate(const struct pvh_start_info *start_info)
{
	static struct cpu first_cpu;

	cpu_init(&first_cpu);
	describe_cell(start_info);
	memory_map_high();
	run_constructors();
	exit(main());
}

void exit(int status)
{
	hypercall(CLOISTER_CALL_EXIT, (unsigned int)status);
	__builtin_trap();
}
