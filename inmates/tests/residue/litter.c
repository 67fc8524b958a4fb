// SPDX-License-Identifier: GPL-2.0-only
/* Changes all the state that a cell can change. */
#include "../../lib/start/internal.h"
#include "residue.h"

enum {
	IN_SERVICE_VECTOR = 0x50,
	PENDING_VECTOR = 0x41,
	VECTOR_STEP = 0x30,
	TIMER_TICKS = 10000000
};
enum {
	EFER_SCE = 0x1,
	MXCSR_ROUND_TO_ZERO = 0x6000,
	FCW_ROUND_TO_ZERO = 0xc00
};

#define PAT_LITTER 0x0101010101010106 /* the first entry, which is in use, stays write-back */
#define DR6_LITTER 0xffff0fff
#define DR7_LITTER 0x4aa /* four breakpoints, at an address that is never run */
/* x87, SSE, AVX, the three of AVX-512, and PKRU: any bytes are valid in these. */
#define PLAIN_COMPONENTS 0x2e7

static void (*last_words)(void);

void litter_memory(void)
{
	void *page;

	for (gpa_t low = memory_find_free(PAGE_SIZE, PAGE_SIZE); low < LOW_MEMORY_END;
	     low = memory_find_free(low + PAGE_SIZE, PAGE_SIZE))
		fill_with_secret(physical(low));
	while ((page = pages_take(1)))
		fill_with_secret(page);
}

static void litter_vector_registers(void)
{
	static struct xsave_area area;

	write_register(cr4, read_register(cr4) | CR4_OSXSAVE);
	save_all_components(&area);
	memset(area.x87, LITTER_BYTE, sizeof(area.x87));
	memset(area.xmm, LITTER_BYTE, sizeof(area.xmm));
	memset(area.extended, LITTER_BYTE, sizeof(area.extended));
	area.fcw |= FCW_ROUND_TO_ZERO;
	area.mxcsr |= MXCSR_ROUND_TO_ZERO;
	area.components = cpuid(CPUID_XSAVE, 0).eax & PLAIN_COMPONENTS;
	__asm__ volatile("xrstor64 %0" : : "m"(area), "a"(PLAIN_COMPONENTS), "d"(0));
}

static void litter_debug_registers(void)
{
	write_register(dr0, LITTER);
	write_register(dr1, LITTER);
	write_register(dr2, LITTER);
	write_register(dr3, LITTER);
	write_register(dr6, DR6_LITTER);
	write_register(dr7, DR7_LITTER);
	write_register(cr2, LITTER);
}

static void litter_msr(uint32_t msr)
{
	uint64_t old;

	if (msr == MSR_EFER || msr == MSR_FS_BASE ||
	    (msr >= MSR_X2APIC_FIRST && msr <= MSR_X2APIC_LAST) || !try_read_msr(msr, &old))
		return;
	if (!try_write_msr(msr, LITTER) && !try_write_msr(msr, (uint32_t)LITTER))
		try_write_msr(msr, old ^ 1);
}

INTERRUPT_GATE(forget_eoi)
{
}

static void litter_apic(void)
{
	for (uint32_t vector = IN_SERVICE_VECTOR; vector < APIC_SPURIOUS_VECTOR;
	     vector += VECTOR_STEP) {
		interrupt_set_gate(vector, forget_eoi);
		write_msr(APIC_SELF_IPI, vector);
		wait_for_interrupt();
	}
	for (uint32_t vector = PENDING_VECTOR; vector < APIC_SPURIOUS_VECTOR; vector += VECTOR_STEP)
		write_msr(APIC_SELF_IPI, vector);
	for (uint32_t lvt = APIC_LVT_THERMAL; lvt <= APIC_LVT_ERROR; lvt++)
		try_write_msr(lvt, PENDING_VECTOR);
	write_msr(APIC_LVT_TIMER, APIC_LVT_PERIODIC | PENDING_VECTOR);
	write_msr(APIC_DIVIDE, APIC_DIVIDE_BY_1);
	write_msr(APIC_INITIAL_COUNT, TIMER_TICKS);
	write_msr(APIC_TPR, LITTER_BYTE);
}

void litter_cpu(void)
{
	litter_vector_registers();
	litter_debug_registers();
	for_every_msr(litter_msr);
	write_msr(MSR_PAT, PAT_LITTER);
	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_SCE | EFER_NXE);
	litter_apic();
}

static void hang(struct exception_frame *frame)
{
	(void)frame;
	nmi_send(cpu_index());
	last_words();
	write_msr(MSR_FS_BASE, LITTER);
	__asm__ volatile(
		".irp to, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15\n"
		"mov %0, %%\\to\n"
		".endr\n"
		"1: hlt; jmp 1b"
		:
		: "a"(LITTER));
}

void litter_and_hang(void (*last)(void))
{
	last_words = last;
	exception_set_handler(EXCEPTION_NMI, hang);
	nmi_send(cpu_index());
	idle();
}
