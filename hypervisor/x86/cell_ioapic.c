// SPDX-License-Identifier: GPL-2.0-only
/* A cell's IO-APIC. Every pin acts as edge-triggered, so an EOI needs no exit. */
#include "x86/ioapic.h"

#define VERSION 0x11

void cell_ioapic_reset(struct cell_ioapic *ioapic)
{
	*ioapic = (struct cell_ioapic){ 0 };
	for (unsigned int pin = 0; pin < CLOISTER_IOAPIC_PINS; pin++)
		ioapic->routes[pin] = ROUTE_MASKED;
}

static void access_selected(struct cell_ioapic *ioapic, struct access *access)
{
	unsigned int index = ioapic->selected, pin = (index - IOREDTBL) / 2;

	if (index == IOAPICID) {
		if (access->write)
			ioapic->id = access->value;
		access->value = ioapic->id;
	} else if (index == IOAPICVER) {
		access->value = VERSION | PLACE(CLOISTER_IOAPIC_PINS - 1, IOAPICVER_LAST_PIN);
	} else if (pin < CLOISTER_IOAPIC_PINS) {
		if (access->write)
			route_set_half(&ioapic->routes[pin], index, access->value);
		access->value = route_half(ioapic->routes[pin], index);
	}
}

void cell_ioapic_access(struct cell *cell, struct access *access)
{
	struct cell_ioapic *ioapic = &cell->arch.ioapic;

	lock(&cell->arch.device_lock);
	if (access->address % FRAME_SIZE == IOREGSEL) {
		if (access->write)
			ioapic->selected = access->value;
		access->value = ioapic->selected;
	} else if (access->address % FRAME_SIZE == IOWIN) {
		access_selected(ioapic, access);
	}
	unlock(&cell->arch.device_lock);
}

void cell_ioapic_pulse(struct cell *cell, unsigned int pin)
{
	uint64_t route = cell->arch.ioapic.routes[pin];

	/* A bad vector would be an error in the sender's APIC, which may be another cell's. */
	if (!(route & ROUTE_MASKED) && FIELD(route, ICR_DELIVERY) <= DELIVERY_LOWEST_PRIORITY &&
	    FIELD(route, ICR_VECTOR) >= FIRST_VECTOR)
		ipi_send(cell, route_command(route));
}

void arch_cell_interrupt(struct cell *cell, uint32_t where)
{
	uint8_t vector = LOAD(root_notify_vector);

	lock(&cell->arch.device_lock);
	if (cell != &root_cell && where < CLOISTER_IOAPIC_PINS)
		cell_ioapic_pulse(cell, where);
	else if (cell == &root_cell && vector && cpu_owned_by(cell, where))
		cpu_interrupt(where, vector);
	unlock(&cell->arch.device_lock);
}
