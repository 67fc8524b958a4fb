// SPDX-License-Identifier: GPL-2.0-only
/* The hypervisor's own use of the local APIC. */
#include "x86/x86.h"

#define SVR_RESET	 0xff
#define SVR_ENABLED	 BIT(8)
#define EXTENDED_LVTS	 4
#define VECTOR_REGISTERS (VECTOR_COUNT / 32)

void apic_send(uint32_t apic_id, enum delivery delivery, uint8_t vector)
{
	fence();
	wrmsr_halves(APIC_ICR, apic_id, ICR_ASSERT | PLACE(delivery, ICR_DELIVERY) | vector);
}

void cpu_interrupt(uint32_t apic_id, uint8_t vector)
{
	apic_send(apic_id, DELIVERY_FIXED, vector);
}

void apic_quiesce(void)
{
	/* Not every CPU has every entry. Leaving TSC-deadline mode disarms that timer. */
	try_wrmsr(APIC_LVT_CMCI, LVT_MASKED);
	for (uint32_t lvt = APIC_LVT_TIMER; lvt <= APIC_LVT_ERROR; lvt++)
		try_wrmsr(lvt, LVT_MASKED);
	/* Linux leaves these on, for memory errors, in a CPU that it takes offline. */
	if (cpuid(CPUID_EXTENDED_FEATURES, 0).ecx & CPUID_81_ECX_EXT_APIC)
		for (uint32_t i = 0; i < EXTENDED_LVTS; i++)
			try_wrmsr(APIC_LVT_EXTENDED + i, LVT_MASKED);
	wrmsr(APIC_TIMER_INITIAL, 0);
	wrmsr(APIC_TIMER_DIVIDE, 0);
}

static bool any_vector_in(uint32_t first_register)
{
	for (uint32_t i = 0; i < VECTOR_REGISTERS; i++)
		if (rdmsr(first_register + i))
			return true;
	return false;
}

/* The only way to clear a pending interrupt is to take it. */
static void drain(void)
{
	traps_load(true);
	/* Bounded, since the cell's other CPUs may keep sending; that harms only the cell. */
	for (unsigned int round = 0; round < 2 * VECTOR_COUNT; round++) {
		if (any_vector_in(APIC_ISR)) {
			wrmsr(APIC_EOI, 0);
		} else if (any_vector_in(APIC_IRR)) {
			enable_interrupts();
			backend->admit_events();
			disable_interrupts();
		} else {
			break;
		}
	}
	traps_load(false);
}

void apic_reset(void)
{
	apic_quiesce();
	wrmsr(APIC_TPR, 0);
	wrmsr(APIC_SVR, SVR_ENABLED | SVR_RESET);
	drain();
	wrmsr(APIC_SVR, SVR_RESET);
	/* A write shows the errors so far, and the next one shows none (SDM 11.5.3). */
	wrmsr(APIC_ESR, 0);
	wrmsr(APIC_ESR, 0);
	this_cpu.arch.stuck_apic_errors = rdmsr(APIC_ESR);
}

/* Only a real INIT clears QEMU's ESR, and Linux starts no CPU from one that shows an error. */
uint32_t apic_read_errors(void)
{
	return rdmsr(APIC_ESR) & ~this_cpu.arch.stuck_apic_errors;
}

bool apic_write_lvt(uint32_t msr, uint64_t value)
{
	enum delivery delivery = FIELD(value, ICR_DELIVERY);

	/*
	 * The two pins are wired to the chipset, which is root's. NMIs at the timer's rate, its own
	 * or those of the errors that it can cause, would hold the hypervisor in its handler.
	 */
	if (msr == APIC_LVT_LINT0 || msr == APIC_LVT_LINT1 ||
	    (delivery != DELIVERY_FIXED && (delivery != DELIVERY_NMI || msr != APIC_LVT_COUNTERS)))
		value = (value & ~ICR_DELIVERY) | LVT_MASKED;
	return try_wrmsr(msr, value);
}
