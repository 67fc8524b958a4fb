// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lets an inmate run on any machine that has a PVH loader, where it finds no x2APIC turned on, no
 * clock rates, no console ring and no hypercall to end it. The linker's --wrap puts these functions
 * before the library's own.
 */
#include <cloister/inmate.h>

#define MSR_APIC_BASE	 0x1b
#define APIC_BASE_X2APIC 0x400
#define DEBUG_PORT	 0xe9 /* Xen's and QEMU's */
#define MIB		 0x100000
#define LOW_RAM_SIZE	 0x10000
#define RAM_SIZE	 0x400000
#define NOMINAL_KHZ	 1000000 /* the benchmarks count instructions, so any rate will do */

#define WRAPS(name) __asm__("__wrap_" #name)
#define REAL(name)  __asm__("__real_" #name)

void start_anywhere(const struct pvh_start_info *start_info) WRAPS(start_inmate);
void start_in_cell(const struct pvh_start_info *start_info) REAL(start_inmate);
void start_cpu_anywhere(struct cpu *cpu) WRAPS(run_started_cpu);
void start_cpu_in_cell(struct cpu *cpu) REAL(run_started_cpu);
int main_anywhere(void) WRAPS(main);
int main_in_cell(void) REAL(main);
void write_anywhere(const char *text, size_t size) WRAPS(console_write);
void write_in_cell(const char *text, size_t size) REAL(console_write);

static bool in_cell;

static void enable_x2apic(void)
{
	uint64_t base = read_msr(MSR_APIC_BASE);

	if (!(base & APIC_BASE_X2APIC))
		write_msr(MSR_APIC_BASE, base | APIC_BASE_X2APIC);
}

/* Xen gives its first domain no memory map, but leaves this much free. */
static const struct pvh_start_info *with_memory_map(const struct pvh_start_info *given)
{
	static const struct pvh_region regions[] = { { 0, LOW_RAM_SIZE, PVH_MEMORY_RAM, 0 },
						     { MIB, RAM_SIZE, PVH_MEMORY_RAM, 0 } };
	static struct pvh_start_info info;

	if (given->version && given->region_count)
		return given;
	info = *given;
	info.regions = (uintptr_t)regions;
	info.region_count = ARRAY_SIZE(regions);
	return &info;
}

void start_anywhere(const struct pvh_start_info *start_info)
{
	in_cell = cpuid(CLOISTER_CPUID_SIGNATURE, 0).ebx == CLOISTER_SIGNATURE_EBX;
	enable_x2apic();
	start_in_cell(with_memory_map(start_info));
}

void start_cpu_anywhere(struct cpu *cpu)
{
	enable_x2apic();
	start_cpu_in_cell(cpu);
}

void write_anywhere(const char *text, size_t size)
{
	if (in_cell)
		return write_in_cell(text, size);
	while (size--)
		port_write8(DEBUG_PORT, *text++);
}

static _Noreturn void triple_fault(void)
{
	const struct table_register none = { 0 };

	__asm__ volatile("lidt %0" : : "m"(none));
	__builtin_trap();
}

int main_anywhere(void)
{
	if (in_cell)
		return main_in_cell();
	cell.tsc_khz = cell.apic_timer_khz = NOMINAL_KHZ;
	main_in_cell();
	triple_fault();
}
