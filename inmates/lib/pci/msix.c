// SPDX-License-Identifier: BSD-2-Clause
/* MSI-X (PCI Express Base Specification 5.0, 7.7.2). */
#include <cloister/inmate/pci.h>

#define CONTROL_ENABLE	   0x80000000
#define LAST_ENTRY(header) ((header) >> 16 & 0x7ff)
#define TABLE_REGISTER	   4
#define TABLE_BAR	   0x7U
#define ENTRY_MASKED	   1

/* The bits of an APIC id above the first eight go where Linux puts them under KVM. */
#define MESSAGE_ADDRESS(id) (0xfee00000 | ((id)&0xff) << 12 | ((id) >> 8) << 5)

struct msix_entry {
	uint32_t address, address_high, data, control;
};

bool msix_route(unsigned int slot, unsigned int entry, uint32_t destination, unsigned int vector)
{
	unsigned int capability = pci_find_capability(slot, PCI_CAPABILITY_MSIX);
	volatile struct msix_entry *table;
	volatile char *bar;
	uint32_t place;

	if (!capability || entry > LAST_ENTRY(pci_read(slot, capability)))
		return false;
	place = pci_read(slot, capability + TABLE_REGISTER);
	bar = pci_map_bar(slot, place & TABLE_BAR);
	if (!bar)
		return false;

	table = (volatile struct msix_entry *)(bar + (place & ~TABLE_BAR));
	pci_write(slot, capability, CONTROL_ENABLE);
	table[entry].control |= ENTRY_MASKED;
	table[entry].address = MESSAGE_ADDRESS(destination);
	table[entry].address_high = 0;
	table[entry].data = vector;
	table[entry].control &= ~ENTRY_MASKED;
	return true;
}
