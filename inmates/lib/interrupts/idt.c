// SPDX-License-Identifier: BSD-2-Clause
/* The IDT, which all CPUs share. */
#include <cloister/inmate/console.h>
#include "stubs.h"

#define GATE_PRESENT_INTERRUPT 0x8e
#define BEFORE_THE_INMATE      101 /* the first priority of a constructor */

struct gate {
	uint16_t offset_low, selector;
	uint8_t ist, type;
	uint16_t offset_middle;
	uint32_t offset_high, reserved;
};

_Static_assert(sizeof(struct gate) == 16, "a 64-bit gate descriptor");

static struct gate idt[VECTOR_COUNT] __attribute__((aligned(sizeof(struct gate))));

void interrupt_set_gate(unsigned int vector, const void *entry)
{
	uintptr_t offset = (uintptr_t)entry;

	if (vector >= VECTOR_COUNT)
		panic("there is no vector %u", vector);
	idt[vector] = (struct gate){
		.offset_low = (uint16_t)offset,
		.offset_middle = (uint16_t)(offset >> 16),
		.offset_high = (uint32_t)(offset >> 32),
		.selector = SELECTOR_CODE64,
		.type = GATE_PRESENT_INTERRUPT,
	};
}

__attribute__((constructor(BEFORE_THE_INMATE))) static void load_idt(void)
{
	const struct table_register idtr = { sizeof(idt) - 1, idt };

	for (unsigned int vector = 0; vector < EXCEPTION_COUNT; vector++)
		interrupt_set_gate(vector, exception_stubs[vector]);
	interrupt_set_gate(APIC_SPURIOUS_VECTOR, spurious_entry);
	__asm__ volatile("lidt %0" : : "m"(idtr) : "memory");
}
