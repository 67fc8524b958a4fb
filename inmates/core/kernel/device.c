// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel does to devices on a program's behalf. All of it is set-up, and may exit. */
#include <cloister/inmate/apic.h>
#include "kernel.h"

#define IOAPIC_SELECT	    0 /* in 32-bit words */
#define IOAPIC_WINDOW	    4
#define IOAPIC_ROUTE(pin)   (0x10 + 2 * (pin))
#define IOAPIC_ROUTE_MASKED BIT(16)
#define IOAPIC_FROM_MSI	    12 /* a route's upper word is an MSI's destination, shifted left */

#define MSI_ADDRESS	      0xfee00000
#define MSI_DESTINATION_SHIFT 12
#define MSI_EXTENDED_SHIFT    5 /* APIC id bits 8 and up, as in KVM's extended destination id */
#define MSIX_MASKED	      1

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORT	 0xcfc
#define PCI_ENABLE	 BIT(31)
#define PCI_SLOT_SHIFT	 11

struct msix_entry {
	uint32_t address_low, address_high, data, control;
};

_Static_assert(sizeof(struct msix_entry) == MSIX_ENTRY_SIZE, "an MSI-X table entry");

static uint32_t msi_destination(void)
{
	uint32_t id = apic_id();

	return (id & UINT8_MAX) << MSI_DESTINATION_SHIFT | id >> 8 << MSI_EXTENDED_SHIFT;
}

static void route_pin(unsigned int pin, uint32_t vector, bool enabled)
{
	volatile uint32_t *ioapic = direct(CLOISTER_IOAPIC_ADDRESS);

	lock(&core_cell->port_lock);
	ioapic[IOAPIC_SELECT] = IOAPIC_ROUTE(pin) + 1;
	ioapic[IOAPIC_WINDOW] = msi_destination() << IOAPIC_FROM_MSI;
	ioapic[IOAPIC_SELECT] = IOAPIC_ROUTE(pin);
	ioapic[IOAPIC_WINDOW] = vector | (enabled ? 0 : IOAPIC_ROUTE_MASKED);
	unlock(&core_cell->port_lock);
}

/* An entry may change only while it is masked; the function holds a message back meanwhile. */
static void route_msix(volatile struct msix_entry *entry, uint32_t vector, bool enabled)
{
	entry->control = MSIX_MASKED;
	if (!enabled)
		return;
	entry->address_low = MSI_ADDRESS | msi_destination();
	entry->address_high = 0;
	entry->data = vector;
	entry->control = 0;
}

void device_route(const struct interrupt *interrupt, bool enabled)
{
	const struct capability *source = &interrupt->slots[INTERRUPT_SOURCE];
	uint32_t vector = CORE_FIRST_LINE_VECTOR + interrupt->line;

	if (source->type == CORE_PIN)
		route_pin(source->number, vector, enabled);
	else
		route_msix((void *)((char *)source->object + interrupt->index), vector, enabled);
}

/* If the node is on its way, this may reach its old CPU; it raises all doorbells when it lands. */
void device_ring(uint32_t node, unsigned int doorbell)
{
	__atomic_fetch_or(&core_cell->nodes[node].doorbells, BIT(doorbell), __ATOMIC_SEQ_CST);
	apic_send(__atomic_load_n(&core_mailbox->places[node].cpu, __ATOMIC_SEQ_CST),
		  CORE_DOORBELL_VECTOR);
}

uint32_t device_port(uint16_t port, unsigned int bytes, bool write, uint32_t value)
{
	if (!write) {
		return bytes == sizeof(uint8_t)	   ? port_read8(port)
		       : bytes == sizeof(uint16_t) ? port_read16(port)
						   : port_read32(port);
	}
	if (bytes == sizeof(uint8_t))
		port_write8(port, value);
	else if (bytes == sizeof(uint16_t))
		port_write16(port, value);
	else
		port_write32(port, value);
	return 0;
}

uint32_t device_config(unsigned int slot, unsigned int offset, unsigned int bytes, bool write,
		       uint32_t value)
{
	unsigned int within = offset % sizeof(uint32_t);

	lock(&core_cell->port_lock);
	port_write32(PCI_ADDRESS_PORT, PCI_ENABLE | slot << PCI_SLOT_SHIFT | (offset - within));
	value = device_port(PCI_DATA_PORT + within, bytes, write, value);
	unlock(&core_cell->port_lock);
	return value;
}

bool device_set_dma(unsigned int slot, gpa_t start, uint64_t size, bool open)
{
	return !cpu_hypercall(CLOISTER_CALL_DMA_WINDOW, slot, start, size, open).error;
}
