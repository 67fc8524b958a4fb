// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root's writes to configuration space and to MSI-X tables. They pass unless the guard forbids
 * them; on the way, interrupts are remapped and VFs are noted. Root's reads need no exit.
 */
#include "pci/pci.h"
#include "x86/asm.h"

static struct range ecam_range(const struct machine_ecam *ecam)
{
	return (struct range){
		ecam->base + FIELD(ecam->first_id, ID_REQUESTER) * ECAM_FUNCTION_SIZE,
		ecam->base + (FIELD(ecam->last_id, ID_REQUESTER) + 1) * ECAM_FUNCTION_SIZE
	};
}

void root_bus_init(void)
{
	for (unsigned int i = 0; i < machine.ecam_count; i++)
		root_set_view(ecam_range(&machine.ecams[i]), VIEW_READ_ONLY);
	cell_flush_translations(&root_cell);
}

static void complain(const char *what, uint32_t id, const struct access *write)
{
	if (log_allows(&root_cell.log_limit))
		log_line("dropped root's write to register 0x%lx of " ID_FORMAT ": %s",
			 write->address, ID_PARTS(id), what);
}

static void write_interrupt_register(uint32_t id, const struct access *write)
{
	struct function *function = function_track(id);

	if (!function || !msi_prepare(function)) {
		complain("no room to remap its interrupts", id, write);
		return;
	}
	msi_config_write(function, write);
	if (msix_enabled(function))
		msix_trap_root_table(function);
	else
		msix_release_root_table(function);
}

/* A VF's BARs can be sized only now, while they are not decoded yet. */
static void write_sriov_control(uint32_t id, unsigned int sriov, const struct access *write)
{
	uint32_t old = config_read(id, sriov + SRIOV_CONTROL), new = config_merge(old, write);
	uint32_t layout = config_read(id, sriov + SRIOV_OFFSET_STRIDE);
	struct function *parent = (old | new) & SRIOV_VF_ENABLE ? function_track(id) : NULL;
	unsigned int index;

	if (parent && !(old & new &SRIOV_VF_ENABLE)) {
		for_each_function(function)
			if (function->interrupts.owner == &root_cell &&
			    function_parent(function->id, &index) == parent)
				function_forget(function);
		config_write(id, sriov + SRIOV_CONTROL, sizeof(uint16_t),
			     old & LOW_HALF & ~SRIOV_VF_MEMORY);
		config_read_bars(id, sriov + SRIOV_BAR0, CLOISTER_BARS, parent->bars);
		parent->sriov = sriov;
		parent->vf_offset = FIELD(layout, LOW_HALF);
		parent->vf_stride = FIELD(layout, HIGH_HALF);
		parent->vf_count = new &SRIOV_VF_ENABLE
					   ? FIELD(config_read(id, sriov + SRIOV_NUM_VFS), LOW_HALF)
					   : 0;
	}
	config_write(id, write->address, write->size, write->value);
}

static void write_config(uint32_t id, const struct access *write)
{
	unsigned int reg = ROUND_DOWN(write->address, DWORD), sriov;

	if (write->address % write->size || write->size > DWORD)
		return;
	sriov = reg >= PCI_EXTENDED ? config_find_extended(id, EXTENDED_SRIOV) : 0;
	if (guard_forbids(id, write))
		complain("a cell depends on it", id, write);
	else if (sriov && reg == sriov + SRIOV_CONTROL)
		write_sriov_control(id, sriov, write);
	else if (reg >= PCI_HEADER_SIZE && reg < PCI_EXTENDED &&
		 msi_owns_register(id, config_find(id, CAP_MSI), config_find(id, CAP_MSIX), reg) &&
		 function_is_remapped(id))
		write_interrupt_register(id, write);
	else
		config_write(id, write->address, write->size, write->value);
}

void root_bus_port(struct cell *cell, struct access *access)
{
	uint32_t address = cell->arch.pci_address, id = FIELD(address, PCI_ADDRESS_REQUESTER);
	unsigned int port = access->address, byte = port % DWORD;

	if (!(address & PCI_ADDRESS_ENABLED))
		return;
	access->address = FIELD(address, PCI_ADDRESS_EXTENDED) * PCI_EXTENDED +
			  (address & PCI_ADDRESS_REGISTER) + byte;
	if (!machine_config_space(&machine,
				  id)) { /* such as a processor's own bus; no cell's is there */
		port_write(PCI_ADDRESS_PORT, DWORD, address);
		if (access->write)
			port_write(port, access->size, access->value);
		else
			access->value = port_read(port, access->size);
	} else if (access->write) {
		write_config(id, access);
	} else {
		access->value = config_read(id, access->address) >> 8 * byte;
	}
}

static const struct machine_ecam *ecam_at(hpa_t address)
{
	for (unsigned int i = 0; i < machine.ecam_count; i++)
		if (range_holds(ecam_range(&machine.ecams[i]), address, 1))
			return &machine.ecams[i];
	return NULL;
}

static struct function *table_at(hpa_t address)
{
	for_each_function(function)
		if (!function_is_a_cells(function) &&
		    range_holds(whole_frames(function->table), address, 1))
			return function;
	return NULL;
}

bool root_bus_claims(hpa_t address)
{
	struct function *function = table_at(address);

	/* A reset or a removal turns MSI-X off with no write, and then anything can be here. */
	if (function && !msix_enabled(function))
		msix_release_root_table(function);
	return ecam_at(address) || table_at(address);
}

void root_bus_access(struct cell *cell, struct access *access)
{
	const struct machine_ecam *ecam = ecam_at(access->address);
	uint32_t id;

	(void)cell;
	if (!ecam) {
		msix_access(table_at(access->address), access);
		return;
	}
	id = (ecam->first_id & ID_SEGMENT) | (access->address - ecam->base) / ECAM_FUNCTION_SIZE;
	access->address %= ECAM_FUNCTION_SIZE;
	write_config(id, access);
}
