// SPDX-License-Identifier: GPL-2.0-only
/*
 * The machine's IO-APICs. Root programs them as if nothing remapped interrupts, and reads back what
 * it wrote; the hardware gets entries that name the remapping table.
 */
#include "iommu/iommu.h"
#include "x86/ioapic.h"

#define MAX_PINS	   120 /* what an 8-bit register index reaches */
#define ROUTE_AS_WRITTEN   (ROUTE_LOW_ACTIVE | ICR_LEVEL | ROUTE_MASKED)
#define ROUTE_ADDRESS	   MASK(63, 48) /* these become the bits of an MSI's address */
#define MESSAGE_ROUTE_BITS MASK(19, 4)

static struct ioapic {
	hpa_t registers;
	unsigned int pins;
	uint8_t selected;
	struct interrupts interrupts;
	uint64_t routes[MAX_PINS];
} ioapics[MAX_IOAPICS];
static lock_t ioapic_lock;

static uint32_t read_register(const struct ioapic *ioapic, unsigned int index)
{
	device_write(ioapic->registers + IOREGSEL, sizeof(uint32_t), index);
	return device_read(ioapic->registers + IOWIN, sizeof(uint32_t));
}

static void write_register(const struct ioapic *ioapic, unsigned int index, uint32_t value)
{
	device_write(ioapic->registers + IOREGSEL, sizeof(uint32_t), index);
	device_write(ioapic->registers + IOWIN, sizeof(uint32_t), value);
}

static void apply_route(struct ioapic *ioapic, unsigned int pin)
{
	uint64_t route = ioapic->routes[pin], real;
	struct message message = {
		MESSAGE_BASE | PLACE(FIELD(route, ROUTE_ADDRESS), MESSAGE_ROUTE_BITS) |
			(route & ICR_LOGICAL ? MESSAGE_LOGICAL : 0),
		route & (ICR_VECTOR | ICR_DELIVERY | ICR_LEVEL),
	};

	message = interrupts_route(&ioapic->interrupts, pin, message);
	real = (route & ROUTE_AS_WRITTEN) | (message.data & (ICR_VECTOR | ICR_DELIVERY)) |
	       PLACE(FIELD(message.address, MESSAGE_ROUTE_BITS), ROUTE_ADDRESS) |
	       (message.address & MESSAGE_LOGICAL ? ICR_LOGICAL : 0);
	write_register(ioapic, IOREDTBL + 2 * pin + 1, real >> 32);
	write_register(ioapic, IOREDTBL + 2 * pin, real);
}

void root_ioapics_init(void)
{
	for (unsigned int i = 0; i < machine.ioapic_count; i++) {
		struct ioapic *ioapic = &ioapics[i];

		ioapic->registers = machine.ioapics[i].registers;
		ioapic->pins = MIN(FIELD(read_register(ioapic, IOAPICVER), IOAPICVER_LAST_PIN) + 1,
				   MAX_PINS);
		ioapic->interrupts = (struct interrupts){ .source = machine.ioapics[i].source,
							  .owner = &root_cell };
		if (!interrupts_open(&ioapic->interrupts, ioapic->pins, false))
			log_line("no room to remap IO-APIC %u", machine.ioapics[i].id);
		for (unsigned int pin = 0; pin < ioapic->pins; pin++) {
			ioapic->routes[pin] = ROUTE_MASKED;
			apply_route(ioapic, pin);
		}
		root_set_view(
			whole_frames((struct range){ ioapic->registers, ioapic->registers + 1 }),
			VIEW_EMULATED);
	}
}

struct ioapic *root_ioapic_at(hpa_t address)
{
	struct ioapic *found = NULL;

	/* Two can share a frame. */
	for (struct ioapic *ioapic = ioapics; ioapic < ioapics + machine.ioapic_count; ioapic++)
		if (ioapic->pins && ioapic->registers / FRAME_SIZE == address / FRAME_SIZE &&
		    (!found || address - ioapic->registers < address - found->registers))
			found = ioapic;
	return found;
}

static void access_selected(struct ioapic *ioapic, struct access *access)
{
	unsigned int index = ioapic->selected, pin = (index - IOREDTBL) / 2;

	if (access->write && pin < ioapic->pins) {
		route_set_half(&ioapic->routes[pin], index, access->value);
		apply_route(ioapic, pin);
	} else if (access->write) {
		write_register(ioapic, index, access->value);
	} else if (pin < ioapic->pins) {
		uint32_t status =
			read_register(ioapic, IOREDTBL + 2 * pin) & (ROUTE_BUSY | ROUTE_REMOTE_IRR);

		access->value = route_half(ioapic->routes[pin] | status, index);
	} else {
		access->value = read_register(ioapic, index);
	}
}

/* Where the hardware's vector is not root's, the APIC's own EOI misses, and Linux sends this. */
static void end_interrupt(const struct ioapic *ioapic, uint8_t vector)
{
	for (unsigned int pin = 0; pin < ioapic->pins; pin++)
		if (FIELD(ioapic->routes[pin], ICR_VECTOR) == vector)
			device_write(ioapic->registers + IOAPIC_EOI, sizeof(uint32_t),
				     FIELD(read_register(ioapic, IOREDTBL + 2 * pin), ICR_VECTOR));
}

void root_ioapic_access(struct cell *cell, struct access *access)
{
	struct ioapic *ioapic = root_ioapic_at(access->address);
	uint64_t offset = access->address - ioapic->registers;

	(void)cell;
	lock(&ioapic_lock);
	if (offset == IOREGSEL && access->write)
		ioapic->selected = access->value;
	else if (offset == IOREGSEL)
		access->value = ioapic->selected;
	else if (offset == IOWIN)
		access_selected(ioapic, access);
	else if (offset == IOAPIC_EOI && access->write)
		end_interrupt(ioapic, access->value);
	unlock(&ioapic_lock);
}
