// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root and a cell access configuration space and MSI-X tables at will, between hypercalls. Neither
 * may change the other's functions, and a function may interrupt only its owner's CPUs.
 */
#include "tests/fuzzed.h"

#define MOST_STEPS   32
#define SLOT	     1
#define GUEST_BAR    CLOISTER_PCI_WINDOW_START
#define REGISTERS    (FAKE_SRIOV + SRIOV_SIZE)
#define MSIX_ENTRIES 4
#define ENTRY_SIZE   16

enum step {
	ROOT_ECAM,
	ROOT_PORT,
	ROOT_TABLE,
	CELL_PORT,
	CELL_TABLE,
	HYPERCALL,
	STEPS
};

const struct fuzz_limits fuzz_limits = { 192, 2000 };

static uint32_t before[COUNT(fuzzed_functions)][REGISTERS / DWORD];

static void give_the_vf_away(void)
{
	const struct cloister_function wanted = { FAKE_VF, SLOT, { GUEST_BAR }, 0, 0 };

	SUCCEEDS(FUNCTION_DONATE, FAKE_VF);
	SUCCEEDS(CELL_ADD_FUNCTION, OPEN_CELL, fake_buffer(&wanted, sizeof(wanted)));
}

void fuzz_set_up(void)
{
	machine_set_up(give_the_vf_away);
}

static void seed_write(enum step step, uint8_t function, uint16_t offset, uint32_t value)
{
	SEED(step, function, 1 << 2 | 2);
	seed_put(sizeof(offset), offset);
	seed_put(sizeof(value), value);
}

static void seed_interrupts(enum step config, enum step table, uint8_t function, uint8_t apic_id)
{
	seed_write(config, function, PCI_COMMAND, COMMAND_MEMORY | COMMAND_MASTER);
	seed_write(config, function, PCI_BAR0, config == CELL_PORT ? UINT32_MAX : FAKE_BARS);
	seed_write(config, function, FAKE_MSI + DWORD, MESSAGE_BASE | apic_id << 12);
	seed_write(config, function, FAKE_MSI + 3 * DWORD, 0x41);
	seed_write(config, function, FAKE_MSIX, BIT(31));
	seed_write(table, function, ENTRY_SIZE, MESSAGE_BASE | apic_id << 12);
	seed_write(table, function, ENTRY_SIZE + 2 * DWORD, 0x42);
	SEED(HYPERCALL);
	SEED_CALL(CELL_REMOVE_CPU, OPEN_CELL, 1);
	seed_end();
}

void fuzz_make_seeds(void)
{
	for (uint8_t iommu_kind = 0; iommu_kind < 2; iommu_kind++) {
		SEED(iommu_kind);
		seed_interrupts(CELL_PORT, CELL_TABLE, SLOT, 2);
		SEED(iommu_kind);
		seed_interrupts(ROOT_PORT, ROOT_TABLE, 0, 6);
		SEED(iommu_kind);
		seed_write(ROOT_ECAM, 0, PCI_BAR0, fake_bar(FAKE_VF));
		seed_write(ROOT_ECAM, 3, PCI_BUSES, 0x030300);
		seed_write(ROOT_ECAM, 5, PCI_MEMORY_WINDOW, 0xc010c010);
		seed_write(ROOT_ECAM, 6, FAKE_MSI + DWORD, MESSAGE_BASE);
		SEED(HYPERCALL);
		SEED_CALL(CELL_REMOVE_FUNCTION, OPEN_CELL, SLOT);
		SEED(HYPERCALL);
		SEED_CALL(FUNCTION_DONATE, 0);
		SEED(HYPERCALL);
		SEED_CALL(CELL_ADD_FUNCTION, OPEN_CELL, 0, 2, 0, 1, 0, 0);
		SEED(HYPERCALL);
		SEED_CALL(FUNCTION_RECLAIM, 1);
		seed_write(ROOT_ECAM, 2, FAKE_SRIOV + SRIOV_CONTROL, 0);
		seed_write(ROOT_ECAM, 2, FAKE_SRIOV + SRIOV_CONTROL,
			   SRIOV_VF_ENABLE | SRIOV_VF_MEMORY);
		seed_end();
	}
}

/* Aligned, as the exit handlers see to. */
static struct access take_access(unsigned int widest, unsigned int extent)
{
	uint8_t form = take_number(1);
	struct access access = { .size = MIN(1U << form % 4, widest), .write = form / 4 % 4 };

	access.address = ROUND_DOWN(take_number(sizeof(uint16_t)) % extent, access.size);
	access.value = take_number(access.size);
	return access;
}

static void access_port(struct cell *cell, uint32_t id, struct access access)
{
	cell->arch.pci_address = PCI_ADDRESS_ENABLED | PLACE(id, PCI_ADDRESS_REQUESTER) |
				 PLACE(access.address / PCI_EXTENDED, PCI_ADDRESS_EXTENDED) |
				 (access.address & PCI_ADDRESS_REGISTER);
	access.address = PCI_DATA_PORTS.start + access.address % DWORD;
	(cell == &root_cell ? root_bus_port : cell_bus_port)(cell, &access);
}

static void root_accesses(enum step step, uint32_t id)
{
	struct access access =
		take_access(step == ROOT_PORT ? DWORD : sizeof(uint64_t),
			    step == ROOT_TABLE ? 2 * MSIX_ENTRIES * ENTRY_SIZE : REGISTERS);

	if (step == ROOT_PORT) {
		access_port(&root_cell, id, access);
		return;
	}
	access.write = true; /* its reads do not exit */
	if (step == ROOT_ECAM) {
		root_writes_config(id, access);
		return;
	}
	access.address += function_bar_address(id, 0) + FAKE_TABLE_OFFSET;
	if (root_bus_claims(access.address))
		root_bus_access(&root_cell, &access);
}

static void cell_accesses(enum step step, struct cell *cell, unsigned int slot)
{
	struct access access =
		step == CELL_PORT ? take_access(DWORD, REGISTERS)
				  : take_access(sizeof(uint64_t), 2 * MSIX_ENTRIES * ENTRY_SIZE);

	if (step == CELL_PORT) {
		access_port(cell, PLACE(slot, ID_DEVICE), access);
	} else if (cell->functions[slot]) {
		access.address += cell->functions[slot]->placed.bars[0] + FAKE_TABLE_OFFSET;
		assert_true(cell_bus_claims(cell, access.address));
		cell_bus_access(cell, &access);
	}
}

static bool may_change(const struct cell *writer, uint32_t id, unsigned int reg)
{
	const struct cell *owner = function_owner(id);

	if (writer == &root_cell)
		return owner == &root_cell || owner == &pool;
	return owner == writer && (reg == PCI_COMMAND || (reg >= FAKE_MSI && reg <= FAKE_MSIX));
}

static bool answers_for_a_cell(uint32_t id, const uint32_t *config)
{
	struct range bar = { config[PCI_BAR0 / DWORD], config[PCI_BAR0 / DWORD] + FAKE_BAR_SIZE };

	for_each_function(function)
		if (function_is_a_cells(function) && function->id != id && bar.start &&
		    config[PCI_COMMAND / DWORD] & COMMAND_MEMORY &&
		    ranges_overlap(bar, function->bars[0]))
			return true;
	return false;
}

static void check_changes(const struct cell *writer)
{
	for (size_t i = 0; i < COUNT(fuzzed_functions); i++) {
		uint32_t id = fuzzed_functions[i], *config = fake_config(id, 0);

		if (!memcmp(config, before[i], REGISTERS))
			continue;
		for (unsigned int word = 0; word < REGISTERS / DWORD; word++)
			assert_true(config[word] == before[i][word] ||
				    may_change(writer, id, word * DWORD));
		assert_true(answers_for_a_cell(id, before[i]) || !answers_for_a_cell(id, config));
	}
}

static void check_message(uint32_t id, struct message message)
{
	struct route route;

	if (!message.address)
		return;
	route = fake_interrupt(id, message);
	assert_true(!route.valid || (function_owner(id) != &pool &&
				     cpu_owned_by(function_owner(id), route.apic_id)));
}

/* What the devices would send, through the IOMMU's caches. */
static void check_interrupts(void)
{
	for (size_t i = 0; i < 3; i++) {
		uint32_t id = fuzzed_functions[i], *msi = fake_config(id, FAKE_MSI);
		hpa_t entry = fake_bar(id) + FAKE_TABLE_OFFSET;

		check_message(id, (struct message){ msi[1], msi[3] });
		for (int left = MSIX_ENTRIES; left; left--, entry += ENTRY_SIZE)
			check_message(id,
				      (struct message){ device_read(entry, DWORD),
							device_read(entry + 2 * DWORD, DWORD) });
	}
}

static void access_from_input(enum step step)
{
	struct cell *writer = step < CELL_PORT ? &root_cell : cell_find(OPEN_CELL);

	for (size_t i = 0; i < COUNT(fuzzed_functions); i++)
		memcpy(before[i], fake_config(fuzzed_functions[i], 0), REGISTERS);
	if (writer == &root_cell)
		root_accesses(step, TAKE_FROM(fuzzed_functions));
	else if (writer)
		cell_accesses(step, writer, take_number(1) % 4);
	check_changes(writer);
}

void fuzz_one(void)
{
	machine_reset();
	for (int left = MOST_STEPS; left && fuzz_input.left; left--) {
		enum step step = take_number(1) % STEPS;

		if (step == HYPERCALL)
			call_from_input();
		else
			access_from_input(step);
		check_interrupts();
	}
	machine_check();
}
