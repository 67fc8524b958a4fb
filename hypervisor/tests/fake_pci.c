// SPDX-License-Identifier: GPL-2.0-only
/* Configuration space with writable bits, and a BAR's worth of plain memory for each function. */
#include "pci/config.h"
#include "tests/fake_machine.h"

#define WORDS	      (ECAM_FUNCTION_SIZE / DWORD)
#define BUS_1_WINDOW  0xc010c010 /* 0xc0100000 to 0xc01fffff */
#define CLOSED_WINDOW 0x0000fff0

static struct fake {
	uint32_t id;
	hpa_t bar;
	uint32_t config[WORDS], writable[WORDS];
	uint8_t registers[FAKE_BAR_SIZE];
} fakes[] = {
	{ .id = FAKE_BRIDGE },
	{ .id = FAKE_OTHER_BRIDGE },
	{ .id = FAKE_DISK, .bar = FAKE_BARS },
	{ .id = FAKE_FIRMWARES, .bar = FAKE_BARS + FAKE_BAR_SIZE },
	{ .id = FAKE_CONVENTIONAL, .bar = FAKE_BARS + 2 * FAKE_BAR_SIZE },
	{ .id = FAKE_PF, .bar = FAKE_BARS + 0x100000 },
	{ .id = FAKE_VF, .bar = FAKE_BARS + 0x110000 },
};

static struct fake *find(uint32_t id)
{
	for (size_t i = 0; i < COUNT(fakes); i++)
		if (fakes[i].id == id)
			return &fakes[i];
	return NULL;
}

uint32_t *fake_config(uint32_t id, unsigned int reg)
{
	return &find(id)->config[reg / DWORD];
}

hpa_t fake_bar(uint32_t id)
{
	return find(id)->bar;
}

static void define(struct fake *fake, unsigned int reg, uint32_t value, uint32_t writable)
{
	fake->config[reg / DWORD] = value;
	fake->writable[reg / DWORD] = writable;
}

static void define_bridge(struct fake *fake, uint32_t bus, uint32_t window)
{
	define(fake, PCI_HEADER, PLACE(HEADER_BRIDGE, HEADER_TYPE), 0);
	define(fake, PCI_BUSES, bus << 16 | bus << 8, UINT32_MAX);
	define(fake, PCI_MEMORY_WINDOW, window, 0xfff0fff0);
	define(fake, PCI_PREFETCH_WINDOW, CLOSED_WINDOW, 0xfff0fff0);
	define(fake, PCI_INTERRUPT, 0, UINT32_MAX);
	define(fake, FAKE_EXPRESS + 0x18, 0, LOW_HALF);
}

static void define_function(struct fake *fake)
{
	bool express = fake->id != FAKE_CONVENTIONAL && fake->id != FAKE_OTHER_BRIDGE;

	define(fake, PCI_VENDOR, fake->id == FAKE_VF ? UINT32_MAX : 0x1234abcd, 0);
	define(fake, PCI_COMMAND, STATUS_CAPABILITIES | COMMAND_MEMORY | COMMAND_MASTER,
	       COMMAND_BITS);
	define(fake, PCI_CAPABILITIES, express ? FAKE_EXPRESS : FAKE_MSI, 0);
	define(fake, FAKE_EXPRESS, FAKE_MSI << 8 | CAP_EXPRESS, 0);
	define(fake, FAKE_EXPRESS + 8, 0, UINT32_MAX);
	define(fake, FAKE_MSI, 0x00860000 | (fake->bar ? FAKE_MSIX << 8 : 0) | CAP_MSI, 0x00710000);
	for (unsigned int word = 1; word <= 3; word++)
		define(fake, FAKE_MSI + word * DWORD, 0, UINT32_MAX);
	define(fake, FAKE_MSIX, 0x00030000 | CAP_MSIX, 0xc0000000);
	define(fake, FAKE_MSIX + DWORD, FAKE_TABLE_OFFSET, 0);
	if (fake->bar && fake->id != FAKE_VF)
		define(fake, PCI_BAR0, fake->bar, (uint32_t)-FAKE_BAR_SIZE);
}

void fake_pci_init(void)
{
	struct fake *pf = find(FAKE_PF);

	for (size_t i = 0; i < COUNT(fakes); i++)
		define_function(&fakes[i]);
	define_bridge(find(FAKE_BRIDGE), 1, BUS_1_WINDOW);
	define_bridge(find(FAKE_OTHER_BRIDGE), 2, CLOSED_WINDOW);
	define(pf, FAKE_SRIOV, EXTENDED_SRIOV, 0);
	define(pf, FAKE_SRIOV + SRIOV_CONTROL, 0, LOW_HALF);
	define(pf, FAKE_SRIOV + SRIOV_NUM_VFS, 1, LOW_HALF);
	define(pf, FAKE_SRIOV + SRIOV_OFFSET_STRIDE, 2 << 16 | (FAKE_VF - FAKE_PF), 0);
	define(pf, FAKE_SRIOV + SRIOV_DEVICE, 0x56780000, 0);
	define(pf, FAKE_SRIOV + SRIOV_BAR0, fake_bar(FAKE_VF), (uint32_t)-FAKE_BAR_SIZE);
}

static void access_config(struct fake *fake, struct access *access)
{
	unsigned int word = access->address % ECAM_FUNCTION_SIZE / DWORD;

	if (!fake)
		access->value = UINT32_MAX;
	else if (access->write)
		fake->config[word] ^=
			(config_merge(fake->config[word], access) ^ fake->config[word]) &
			fake->writable[word];
	else
		access->value = fake->config[word];
}

bool fake_pci_access(struct access *access)
{
	if (access->address - FAKE_ECAM < REQUESTERS * ECAM_FUNCTION_SIZE) {
		access_config(find((access->address - FAKE_ECAM) / ECAM_FUNCTION_SIZE), access);
		return true;
	}
	for (struct fake *fake = fakes; fake < fakes + COUNT(fakes); fake++) {
		uint64_t offset = access->address - fake->bar;

		if (offset >= FAKE_BAR_SIZE)
			continue;
		if (access->write)
			memcpy(&fake->registers[offset], &access->value, access->size);
		else
			memcpy(&access->value, &fake->registers[offset], access->size);
		return true;
	}
	return false;
}
