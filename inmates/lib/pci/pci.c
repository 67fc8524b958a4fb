// SPDX-License-Identifier: BSD-2-Clause
/* Configuration space through its two ports (PCI Local Bus Specification 3.0, 3.2.2.3.2). */
#include <cloister/inmate/memory.h>
#include <cloister/inmate/pci.h>
#include <cloister/inmate/spinlock.h>
#include <cloister/inmate/x86.h>
#include <cloister/platform.h>

#define ADDRESS_PORT	  0xcf8
#define DATA_PORT	  0xcfc
#define ADDRESS_ENABLE	  0x80000000
#define SLOT_SHIFT	  11
#define POINTER_MASK	  0xfc
#define MOST_CAPABILITIES 48
#define BAR_IO		  0x1
#define BAR_64		  0x4
#define BAR_FLAGS	  0xfUL

static struct spinlock ports_lock;

uint32_t pci_read(unsigned int slot, unsigned int reg)
{
	uint32_t value;

	spin_lock(&ports_lock);
	port_write32(ADDRESS_PORT, ADDRESS_ENABLE | slot << SLOT_SHIFT | reg);
	value = port_read32(DATA_PORT);
	spin_unlock(&ports_lock);
	return value;
}

void pci_write(unsigned int slot, unsigned int reg, uint32_t value)
{
	spin_lock(&ports_lock);
	port_write32(ADDRESS_PORT, ADDRESS_ENABLE | slot << SLOT_SHIFT | reg);
	port_write32(DATA_PORT, value);
	spin_unlock(&ports_lock);
}

unsigned int pci_find(uint16_t vendor, uint16_t device, unsigned int after)
{
	for (unsigned int slot = after + 1; slot < CLOISTER_PCI_SLOTS; slot++)
		if (pci_read(slot, PCI_ID) == ((uint32_t)device << 16 | vendor))
			return slot;
	return 0;
}

unsigned int pci_find_capability(unsigned int slot, uint8_t id)
{
	unsigned int at = pci_read(slot, PCI_CAPABILITIES) & POINTER_MASK;

	for (unsigned int i = 0; at && i < MOST_CAPABILITIES; i++) {
		uint32_t header = pci_read(slot, at);

		if ((uint8_t)header == id)
			return at;
		at = header >> 8 & POINTER_MASK;
	}
	return 0;
}

void pci_enable(unsigned int slot)
{
	pci_write(slot, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

/* The BAR's address, or with all ones written to it, the negative of its size. */
static uint32_t read_bar(unsigned int slot, unsigned int reg, bool sizing)
{
	uint32_t address = pci_read(slot, reg), mask;

	if (!sizing)
		return address;
	pci_write(slot, reg, UINT32_MAX);
	mask = pci_read(slot, reg);
	pci_write(slot, reg, address);
	return mask;
}

static uint64_t read_wide_bar(unsigned int slot, unsigned int reg, bool sizing)
{
	uint64_t value = read_bar(slot, reg, sizing);

	if (value & BAR_IO)
		return 0;
	if (value & BAR_64)
		value |= (uint64_t)read_bar(slot, reg + sizeof(uint32_t), sizing) << 32;
	return value & ~BAR_FLAGS;
}

volatile void *pci_map_bar(unsigned int slot, unsigned int bar)
{
	unsigned int reg = PCI_BAR0 + bar * sizeof(uint32_t);
	uint64_t address = read_wide_bar(slot, reg, false), mask = read_wide_bar(slot, reg, true);

	return address && memory_map(address, mask & -mask, PTE_PCD | PTE_PWT) ? physical(address)
									       : NULL;
}
