/* SPDX-License-Identifier: BSD-2-Clause */
/* Interrupts. All CPUs share one table of handlers, which run with interrupts off. */
#ifndef CLOISTER_INMATE_INTERRUPTS_H
#define CLOISTER_INMATE_INTERRUPTS_H

#define FIRST_INTERRUPT_VECTOR 32
#define VECTOR_COUNT	       256

#ifndef __ASSEMBLER__

#include <cloister/inmate/apic.h>

/* An ordinary function. The library saves the x87 and SSE registers, and sends the EOI after it. */
typedef void interrupt_handler(unsigned int vector);

/* `vector` is from FIRST_INTERRUPT_VECTOR to just below APIC_SPURIOUS_VECTOR. */
void interrupt_set_handler(unsigned int vector, interrupt_handler *handler);

/*
 * Defines a handler that the CPU enters with no code in between. It calls apic_eoi() itself, and
 * neither it nor what it calls may use x87 or SSE registers. The library never does.
 */
#define INTERRUPT_GATE(name) \
	__attribute__((interrupt)) static void name(void *frame __attribute__((unused)))

/* Points the IDT straight at `entry`. Compile INTERRUPT_GATE()s with -mgeneral-regs-only. */
void interrupt_set_gate(unsigned int vector, const void *entry);

#endif
#endif
