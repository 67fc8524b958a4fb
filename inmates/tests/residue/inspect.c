// SPDX-License-Identifier: GPL-2.0-only
/* Compares memory and registers with those of a machine that nobody has used. */
#include "../../lib/start/internal.h"
#include "residue.h"

enum {
	MSR_TSC = 0x10, /* an emulator may give the same count twice */
	MSR_MTRR_CAP = 0xfe,
	MSR_MTRR_MASK_0 = 0x201,
	MSR_MTRR_DEFAULT = 0x2ff,
	MTRR_ENABLE = 0x800,
	MTRR_VALID = 0x800,
	MTRR_WRITE_BACK = 6,
	CPUID_FEATURES_EDX_MTRR = 0x1000,
	FCW_RESET = 0x40,
	FCW_INIT = 0x37f,
	DR7_RESET = 0x400,
	APIC_VECTOR_REGISTERS = 8,
	CPUID_EXTENDED_FEATURES = 7,
	CPUID_EXTENDED_FEATURES_ECX_PKU = 8,
};

#define PAT_RESET	0x0007040600070406
#define DR6_RESET	0xffff0ff0
#define LINUX_ADDRESSES 0xff00000000000000

struct entry_state {
	uint32_t low_registers[6];
	uint32_t cr0, cr2, cr3, cr4;
	uint64_t efer, fs_base;
	uint64_t high_registers[8];
};

/* entry.S fills these. */
extern struct entry_state entry_state;
struct xsave_area entry_fpu;

static volatile unsigned int nmis;

#define compare(value, fresh) compare_named(#value, value, fresh)

static void compare_named(const char *name, uint64_t value, uint64_t fresh)
{
	if (value != fresh)
		printf("found %s = %#lx on CPU %u\n", name, value, cpu_index());
}

static bool is_zero(const void *memory, size_t size)
{
	const uint64_t *words = memory;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (words[i])
			return false;
	return true;
}

#define compare_to_zeroes(array) compare_named(#array " in use", !is_zero(array, sizeof(array)), 0)

void inspect_entry_state(void)
{
	compare_to_zeroes(entry_state.low_registers);
	compare_to_zeroes(entry_state.high_registers);
	compare(entry_state.cr0 & ~(CR0_ET | CR0_NE), CR0_PE); /* so caches are on */
	compare(entry_state.cr2, 0);
	compare(entry_state.cr3, 0);
	compare(entry_state.cr4, 0);
	compare(entry_state.efer, 0);
	compare(entry_state.fs_base, 0);
	compare(entry_fpu.fcw, entry_fpu.fcw == FCW_RESET ? FCW_RESET : FCW_INIT);
	compare(entry_fpu.fsw, 0);
	compare(entry_fpu.fip, 0);
	compare(entry_fpu.fdp, 0);
	compare(entry_fpu.mxcsr, MXCSR_DEFAULT);
}

void inspect_memory(void)
{
	uint64_t used_pages = 0;

	for (gpa_t page = memory_find_free(PAGE_SIZE, PAGE_SIZE); page != NO_ADDRESS;
	     page = memory_find_free(page + PAGE_SIZE, PAGE_SIZE))
		used_pages += !is_zero(physical(page), PAGE_SIZE);
	compare(used_pages, 0);
}

void save_all_components(struct xsave_area *area)
{
	struct cpuid components = cpuid(CPUID_XSAVE, 0);

	expect(components.ecx <= sizeof(*area));
	if (cpuid(CPUID_EXTENDED_FEATURES, 0).ecx & CPUID_EXTENDED_FEATURES_ECX_PKU)
		write_register(cr4, read_register(cr4) | CR4_PKE);
	write_xcr(0, components.eax);
	memset(area, 0, sizeof(*area));
	__asm__ volatile("xsave64 %0" : "+m"(*area) : "a"(UINT32_MAX), "d"(0));
}

static void inspect_vector_registers(void)
{
	static struct xsave_area saved;
	uint32_t xcr0;

	write_register(cr4, read_register(cr4) | CR4_OSXSAVE);
	__asm__ volatile("xgetbv" : "=a"(xcr0) : "c"(0) : "rdx");
	compare(xcr0, 1);
	save_all_components(&saved);
	compare_to_zeroes(saved.x87);
	compare_to_zeroes(saved.xmm);
	compare_to_zeroes(saved.extended); /* AVX, AVX-512, PKRU and the rest */
}

static void inspect_debug_registers(void)
{
	compare(read_register(dr0), 0);
	compare(read_register(dr1), 0);
	compare(read_register(dr2), 0);
	compare(read_register(dr3), 0);
	compare(read_register(dr6), DR6_RESET);
	compare(read_register(dr7), DR7_RESET);
	compare(read_register(cr2), 0);
}

static void count_nmi(struct exception_frame *frame)
{
	(void)frame;
	nmis++;
}

static void inspect_apic(void)
{
	for (uint32_t i = 0; i < APIC_VECTOR_REGISTERS; i++) {
		compare(read_msr(APIC_ISR + i), 0);
		compare(read_msr(APIC_IRR + i), 0);
	}
	for (uint32_t lvt = APIC_LVT_TIMER; lvt <= APIC_LVT_ERROR; lvt++)
		compare(read_msr(lvt), APIC_LVT_MASKED);
	compare(read_msr(APIC_TPR), 0);
	compare(read_msr(APIC_INITIAL_COUNT), 0);
	compare(read_msr(APIC_DIVIDE), 0);

	/* One that was left pending has been reported by now; none may be left in service. */
	nmis = 0;
	exception_set_handler(EXCEPTION_NMI, count_nmi);
	nmi_send(cpu_index());
	expect_soon(nmis == 1);
	exception_set_handler(EXCEPTION_NMI, NULL);
}

static void inspect_memory_types(void)
{
	compare(read_msr(MSR_PAT), PAT_RESET);
	if (!(cpuid(CPUID_FEATURES, 0).edx & CPUID_FEATURES_EDX_MTRR))
		return;
	compare(read_msr(MSR_MTRR_DEFAULT) & (MTRR_ENABLE | UINT8_MAX),
		MTRR_ENABLE | MTRR_WRITE_BACK);
	for (uint32_t i = 0; i < (uint8_t)read_msr(MSR_MTRR_CAP); i++)
		compare(read_msr(MSR_MTRR_MASK_0 + 2 * i) & MTRR_VALID, 0);
}

/*
 * An MSR that holds litter or one of Linux's addresses is a find. All others that are neither zero
 * nor a counter are listed, so that one run can be compared with another.
 */
static void inspect_msr(uint32_t msr)
{
	uint64_t value;

	if (msr == MSR_TSC || msr == MSR_FS_BASE || msr == APIC_ICR || !try_read_msr(msr, &value) ||
	    !value || read_msr(msr) != value)
		return;
	if ((uint32_t)value == (uint32_t)LITTER || value >= LINUX_ADDRESSES)
		printf("found an MSR, %#x = %#lx, on CPU %u\n", msr, value, cpu_index());
	else
		printf("CPU %u has MSR %#x = %#lx\n", cpu_index(), msr, value);
}

void inspect_cpu(void)
{
	inspect_vector_registers();
	inspect_debug_registers();
	inspect_apic();
	inspect_memory_types();
	for_every_msr(inspect_msr);
}
