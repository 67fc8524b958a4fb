/* SPDX-License-Identifier: GPL-2.0-only */
/* The local x2APIC (SDM 11.12), which guests use directly but for its ICR and its LVT. */
#pragma once

#include "x86/backend.h"

enum apic_msr {
	APIC_ID = 0x802,
	APIC_TPR = 0x808,
	APIC_EOI = 0x80b,
	APIC_SVR = 0x80f,
	APIC_ISR = 0x810,
	APIC_IRR = 0x820,
	APIC_ESR = 0x828,
	APIC_LVT_CMCI = 0x82f,
	APIC_ICR = 0x830,
	APIC_LVT_TIMER = 0x832,
	APIC_LVT_COUNTERS = 0x834,
	APIC_LVT_LINT0 = 0x835,
	APIC_LVT_LINT1 = 0x836,
	APIC_LVT_ERROR = 0x837,
	APIC_TIMER_INITIAL = 0x838,
	APIC_TIMER_CURRENT = 0x839,
	APIC_TIMER_DIVIDE = 0x83e,
	APIC_SELF_IPI = 0x83f,
	APIC_LVT_EXTENDED = 0x850, /* AMD's */
};

#define APIC_BASE_BSP	 BIT(8)
#define APIC_BASE_EXTD	 BIT(10)
#define APIC_BASE_EN	 BIT(11)
#define APIC_DIVIDE_BY_1 0xb
#define LVT_MASKED	 BIT(16)

/* The ICR's fields. LVT entries and IO-APIC routes have the first ones too. */
#define ICR_VECTOR	MASK(7, 0)
#define ICR_DELIVERY	MASK(10, 8)
#define ICR_LOGICAL	BIT(11)
#define ICR_ASSERT	BIT(14)
#define ICR_LEVEL	BIT(15)
#define ICR_SHORTHAND	MASK(19, 18)
#define ICR_DESTINATION MASK(63, 32)

enum delivery {
	DELIVERY_FIXED,
	DELIVERY_LOWEST_PRIORITY,
	DELIVERY_NMI = 4,
	DELIVERY_INIT,
	DELIVERY_SIPI,
};

void apic_send(uint32_t apic_id, enum delivery delivery, uint8_t vector);
/* Silences every source of the CPU's own. */
void apic_quiesce(void);
/* Leaves the APIC as INIT would: disabled, and with nothing pending or in service. */
void apic_reset(void);
/* The ESR, without what an earlier guest left there. */
uint32_t apic_read_errors(void);
/* For a cell other than root. Returns false for #GP. */
bool apic_write_lvt(uint32_t msr, uint64_t value);

/* Delivers a command in the ICR's format to those of its destinations that the cell owns. */
void ipi_send(struct cell *cell, uint64_t command);

/* The usual IPI, which has a fixed vector and one physical destination. */
static inline bool ipi_send_simple(uint32_t destination, uint32_t command)
{
	if (command & ~(ICR_VECTOR | ICR_ASSERT) || destination >= CLOISTER_MAX_APIC_ID ||
	    LOAD(cpus[destination].owner) != this_cpu.cell)
		return false;
	wrmsr_halves(APIC_ICR, destination, command);
	return true;
}
