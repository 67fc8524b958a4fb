// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell's bus 0. It can read the first 256 bytes of its functions, with its own view of the
 * header, and write only the command register, MSI and MSI-X. Anything else could reach beyond the
 * function.
 */
#include "pci/pci.h"

/* Linux trusts the ports only if it finds a host bridge. This is the id of a generic one. */
#define HOST_BRIDGE_ID	  0x00081b36
#define HOST_BRIDGE_CLASS 0x06000000
#define COMMAND_WRITABLE  (COMMAND_MEMORY | COMMAND_MASTER | COMMAND_NO_INTX)
#define BAR_SIZING_BITS	  MASK(31, 12)

static uint32_t read_bar(const struct function *function, unsigned int index)
{
	bool high = index && function->bar_flags[index - 1] & BAR_64;
	unsigned int bar = index - high;
	uint64_t size = function->bars[bar].end - function->bars[bar].start;
	uint64_t value =
		function->bars_being_sized & BIT(index) ? -size : function->placed.bars[bar];

	if (!size)
		return 0;
	return high ? value >> 32 : value | function->bar_flags[bar];
}

static uint32_t read_register(const struct function *function, unsigned int reg)
{
	switch (reg) {
	case PCI_VENDOR:
		return function->vendor_and_device;
	case PCI_COMMAND:
		return (config_read(function->id, reg) & ~COMMAND_BITS) | function->command;
	case PCI_HEADER:
		return config_read(function->id, reg) & ~HEADER_MULTI_FUNCTION;
	case PCI_BAR0 ... PCI_BAR0 + (CLOISTER_BARS - 1) * DWORD:
		return read_bar(function, (reg - PCI_BAR0) / DWORD);
	case PCI_ROM:
	case PCI_INTERRUPT:
		return 0;
	default:
		if (msi_owns_register(function->id, function->msi, function->msix, reg))
			return msi_config_read(function, reg);
		return config_read(function->id, reg);
	}
}

static void write_register(struct function *function, const struct access *write)
{
	unsigned int reg = ROUND_DOWN(write->address, DWORD), bar = (reg - PCI_BAR0) / DWORD;

	if (reg == PCI_COMMAND) {
		function->command = config_merge(function->command, write) & COMMAND_WRITABLE;
		function_apply_command(function);
	} else if (bar < CLOISTER_BARS) {
		function->bars_being_sized &= ~BIT(bar);
		if ((config_merge(0, write) & BAR_SIZING_BITS) == BAR_SIZING_BITS)
			function->bars_being_sized |= BIT(bar);
	} else if (msi_owns_register(function->id, function->msi, function->msix, reg)) {
		msi_config_write(function, write);
	}
}

void cell_bus_port(struct cell *cell, struct access *access)
{
	uint32_t address = LOAD(cell->arch.pci_address), id = FIELD(address, PCI_ADDRESS_REQUESTER);
	unsigned int reg = address & PCI_ADDRESS_REGISTER, byte = access->address % DWORD;
	struct function *function = cell->functions[FIELD(id, ID_DEVICE)];

	if (!(address & PCI_ADDRESS_ENABLED) || address & PCI_ADDRESS_EXTENDED || id & ~ID_DEVICE)
		return;
	lock(&cell->arch.device_lock);
	access->address = reg + byte;
	if (function && access->write)
		write_register(function, access);
	else if (function)
		access->value = read_register(function, reg) >> 8 * byte;
	else if (!id)
		access->value = (reg == PCI_VENDOR  ? HOST_BRIDGE_ID
				 : reg == PCI_CLASS ? HOST_BRIDGE_CLASS
						    : 0) >>
				8 * byte;
	unlock(&cell->arch.device_lock);
}

/* The function that has its MSI-X table in the frame of a guest address, and the real address. */
static struct function *table_at(const struct cell *cell, gpa_t address, hpa_t *real)
{
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++) {
		struct function *function = cell->functions[slot];

		for (unsigned int bar = 0; function && bar < CLOISTER_BARS; bar++) {
			*real = function->bars[bar].start + (address - function->placed.bars[bar]);
			if (range_holds(function->bars[bar], *real, 1) &&
			    range_holds(whole_frames(function->table), *real, 1))
				return function;
		}
	}
	return NULL;
}

bool cell_bus_claims(const struct cell *cell, gpa_t address)
{
	return table_at(cell, address, &(hpa_t){ 0 });
}

void cell_bus_access(struct cell *cell, struct access *access)
{
	hpa_t real;
	struct function *function = table_at(cell, access->address, &real);

	access->address = real;
	lock(&cell->arch.device_lock);
	msix_access(function, access);
	unlock(&cell->arch.device_lock);
}
