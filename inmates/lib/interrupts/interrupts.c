// SPDX-License-Identifier: BSD-2-Clause
/* The table of interrupt handlers that interrupt_entry.S calls. */
#include <cloister/inmate/console.h>
#include "stubs.h"

interrupt_handler *interrupt_handlers[VECTOR_COUNT];

void interrupt_set_handler(unsigned int vector, interrupt_handler *handler)
{
	if (vector < FIRST_INTERRUPT_VECTOR || vector >= APIC_SPURIOUS_VECTOR)
		panic("interrupt vector %u is outside %u to %u", vector, FIRST_INTERRUPT_VECTOR,
		      APIC_SPURIOUS_VECTOR - 1);
	interrupt_handlers[vector] = handler;
	interrupt_set_gate(vector, interrupt_stubs[vector - FIRST_INTERRUPT_VECTOR]);
}
