// SPDX-License-Identifier: GPL-2.0-only
/* Lists the cell's PCI functions and their BARs, and closes all memory to their DMA. */
#include <linux/pci_regs.h>
#include "boot.h"

static uint32_t config_read(unsigned int slot, unsigned int offset)
{
	return device_config(slot, offset, sizeof(uint32_t), false, 0);
}

static uint32_t size_mask(unsigned int slot, unsigned int offset)
{
	uint32_t value = config_read(slot, offset), mask;

	device_config(slot, offset, sizeof(uint32_t), true, UINT32_MAX);
	mask = config_read(slot, offset);
	device_config(slot, offset, sizeof(uint32_t), true, value);
	return mask;
}

/* Returns how many registers the BAR takes. */
static unsigned int find_bar(unsigned int slot, unsigned int bar, struct core_function *function)
{
	unsigned int offset = PCI_BASE_ADDRESS_0 + bar * sizeof(uint32_t);
	uint64_t value = config_read(slot, offset), mask;
	bool wide = value & PCI_BASE_ADDRESS_MEM_TYPE_64;

	if (value & PCI_BASE_ADDRESS_SPACE_IO)
		return 1;
	mask = size_mask(slot, offset) & PCI_BASE_ADDRESS_MEM_MASK;
	if (wide) {
		value |= (uint64_t)config_read(slot, offset + sizeof(uint32_t)) << 32;
		mask |= (uint64_t)size_mask(slot, offset + sizeof(uint32_t)) << 32;
	}
	if (mask) {
		function->bars[bar].address = value & PCI_BASE_ADDRESS_MEM_MASK;
		function->bars[bar].size = mask & -mask;
		map_device(function->bars[bar].address, function->bars[bar].size);
	}
	return wide ? 2 : 1;
}

static void close_to_dma(unsigned int slot, gpa_t start, gpa_t end)
{
	for (; start < end; start += CORE_MAX_DMA_WINDOW) {
		uint64_t size =
			end - start < CORE_MAX_DMA_WINDOW ? end - start : CORE_MAX_DMA_WINDOW;

		if (!device_set_dma(slot, start, size, false))
			panic("core-boot: cannot confine the DMA of the function in slot %u", slot);
	}
}

void find_functions(struct core_function *functions, const struct layout *layout)
{
	const struct span *low = &layout->memory[0], *high = &layout->memory[1];

	for (unsigned int slot = 1; slot < CLOISTER_PCI_SLOTS; slot++) {
		struct core_function *function = &functions[slot];
		uint32_t id = config_read(slot, PCI_VENDOR_ID);

		if (id == UINT32_MAX)
			continue;
		function->vendor = id;
		function->device = id >> 16;
		function->class_revision = config_read(slot, PCI_CLASS_REVISION);
		for (unsigned int bar = 0; bar < CLOISTER_BARS;)
			bar += find_bar(slot, bar, function);
		close_to_dma(slot, 0, low->start + low->size);
		close_to_dma(slot, high->start, high->start + high->size);
	}
}
