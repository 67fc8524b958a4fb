// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest's message goes into the remapping table, and the device gets the one that names that
 * entry. MSI has a single vector: a guest that sees no remapping asks for no more.
 */
#include "pci/pci.h"

#define CONTROL_OFFSET	2
#define MSI_ENABLE	BIT(16)
#define MSI_MULTIPLE	MASK(22, 17) /* capable, and enabled */
#define MSI_64		BIT(23)
#define MSI_MASKABLE	BIT(24)
#define MSIX_LAST_ENTRY MASK(26, 16)
#define MSIX_MASK_ALL	BIT(30)
#define MSIX_ENABLE	BIT(31)
#define MSIX_TABLE	DWORD
#define MSIX_SIZE	(3 * DWORD)
#define MSIX_BAR	MASK(2, 0)

/* The fields of an MSI-X entry; MSI has them too, after its control register. */
enum field {
	FIELD_ADDRESS,
	FIELD_ADDRESS_HIGH,
	FIELD_DATA,
	FIELD_MASK,
	ENTRY_FIELDS
};

static unsigned int msix_entries(const struct function *function)
{
	return function->msix
		       ? FIELD(config_read(function->id, function->msix), MSIX_LAST_ENTRY) + 1
		       : 0;
}

bool msi_prepare(struct function *function)
{
	return interrupts_open(&function->interrupts, msix_entries(function), function->aliased);
}

static void write_control(const struct function *function, unsigned int capability, uint32_t value)
{
	config_write(function->id, capability + CONTROL_OFFSET, sizeof(uint16_t),
		     FIELD(value, HIGH_HALF));
}

void msi_disable(const struct function *function)
{
	if (function->msi)
		write_control(function, function->msi, 0);
	if (function->msix)
		write_control(function, function->msix, 0);
}

/* Root creates such a function's queues, which needs MSI-X on. So turning it off only masks it. */
void msix_set_control(const struct function *function, uint32_t value)
{
	if (function_is_a_cells(function) && function->placed.kept_frames && !(value & MSIX_ENABLE))
		value = MSIX_ENABLE | MSIX_MASK_ALL;
	if (function->msix)
		write_control(function, function->msix, value);
}

static unsigned int msi_register(uint32_t id, unsigned int msi, enum field field)
{
	bool skips_high = field > FIELD_ADDRESS_HIGH && !(config_read(id, msi) & MSI_64);

	return msi + (1 + field - skips_high) * DWORD;
}

bool msi_owns_register(uint32_t id, unsigned int msi, unsigned int msix, unsigned int reg)
{
	if (msix && reg - msix < MSIX_SIZE)
		return true;
	return msi && reg >= msi &&
	       reg < msi_register(id, msi,
				  config_read(id, msi) & MSI_MASKABLE ? ENTRY_FIELDS : FIELD_MASK);
}

/* ENTRY_FIELDS for a register that is none of MSI's fields. */
static enum field msi_field(const struct function *function, unsigned int reg)
{
	enum field field = ENTRY_FIELDS;

	/* Where there is no high address, the data is at its place and comes later. */
	for (enum field each = FIELD_ADDRESS; function->msi && each < ENTRY_FIELDS; each++)
		if (msi_register(function->id, function->msi, each) == ROUND_DOWN(reg, DWORD))
			field = each;
	return field;
}

static uint32_t read_field(const struct function *function, unsigned int index, enum field field)
{
	struct message wanted = interrupts_wanted(&function->interrupts, index);

	return field == FIELD_ADDRESS ? wanted.address : field == FIELD_DATA ? wanted.data : 0;
}

static struct message write_field(struct function *function, unsigned int index, enum field field,
				  uint32_t value)
{
	struct message wanted = interrupts_wanted(&function->interrupts, index);

	if (field == FIELD_ADDRESS)
		wanted.address = value;
	if (field == FIELD_DATA)
		wanted.data = value;
	return interrupts_route(&function->interrupts, index, wanted);
}

uint32_t msi_config_read(const struct function *function, unsigned int reg)
{
	enum field field = msi_field(function, reg);

	if (field < FIELD_MASK)
		return read_field(function, 0, field);
	return config_read(function->id, reg) &
	       ~(ROUND_DOWN(reg, DWORD) == function->msi ? MSI_MULTIPLE : 0);
}

void msi_config_write(struct function *function, const struct access *write)
{
	unsigned int reg = ROUND_DOWN(write->address, DWORD), msi = function->msi;
	uint32_t id = function->id, value = config_merge(msi_config_read(function, reg), write);
	enum field field = msi_field(function, reg);

	if (reg == function->msix) {
		msix_set_control(function, value);
	} else if (reg == msi) {
		write_control(function, reg, value & MSI_ENABLE);
	} else if (field == FIELD_MASK) {
		config_write(id, reg, DWORD, value);
	} else if (field < FIELD_MASK) {
		struct message real = write_field(function, 0, field, value);

		config_write(id, msi_register(id, msi, FIELD_ADDRESS), DWORD, real.address);
		if (config_read(id, msi) & MSI_64)
			config_write(id, msi_register(id, msi, FIELD_ADDRESS_HIGH), DWORD, 0);
		config_write(id, msi_register(id, msi, FIELD_DATA), sizeof(uint16_t), real.data);
	}
}

bool msix_enabled(const struct function *function)
{
	uint32_t control = function->msix ? config_read(function->id, function->msix) : 0;

	return control != UINT32_MAX && control & MSIX_ENABLE;
}

struct range msix_table(const struct function *function, unsigned int *bar)
{
	uint32_t place =
		function->msix ? config_read(function->id, function->msix + MSIX_TABLE) : 0;
	uint64_t offset = place & ~MSIX_BAR;

	*bar = FIELD(place, MSIX_BAR);
	return (struct range){ offset,
			       offset + (uint64_t)msix_entries(function) * ENTRY_FIELDS * DWORD };
}

static uint32_t access_entry(struct function *function, hpa_t address, bool write, uint32_t value)
{
	uint64_t word = (address - function->table.start) / DWORD;
	enum field field = word % ENTRY_FIELDS;
	hpa_t entry = address - field * DWORD;
	struct message real;

	if (!write)
		return field == FIELD_MASK ? device_read(address, DWORD)
					   : read_field(function, word / ENTRY_FIELDS, field);
	if (field == FIELD_MASK) {
		device_write(address, DWORD, value);
		return 0;
	}
	real = write_field(function, word / ENTRY_FIELDS, field, value);
	device_write(entry + FIELD_ADDRESS * DWORD, DWORD, real.address);
	device_write(entry + FIELD_ADDRESS_HIGH * DWORD, DWORD, 0);
	device_write(entry + FIELD_DATA * DWORD, DWORD, real.data);
	return 0;
}

void msix_access(struct function *function, struct access *access)
{
	uint64_t value = access->value;

	if (!range_holds(function->table, access->address, 1)) { /* a neighbour in the same frame */
		if (access->write)
			device_write(access->address, access->size, value);
		else
			access->value = device_read(access->address, access->size);
		return;
	}
	/* The table takes no access of less than four bytes. */
	access->value = 0;
	for (unsigned int at = 0; at + DWORD <= MIN(access->size, sizeof(value)); at += DWORD)
		access->value |= (uint64_t)access_entry(function, access->address + at,
							access->write, value >> 8 * at)
				 << 8 * at;
}

void msix_trap_root_table(struct function *function)
{
	unsigned int bar;
	struct range table = msix_table(function, &bar);
	hpa_t base = function_bar_address(function->id, bar);

	table = (struct range){ base + table.start, base + table.end };
	if (table.start == function->table.start && table.end == function->table.end)
		return;
	msix_release_root_table(function);
	/* A device that was pulled out may have had its table here. */
	for_each_function(other)
		if (!function_is_a_cells(other) &&
		    ranges_overlap(whole_frames(other->table), whole_frames(table)))
			msix_release_root_table(other);
	if (!root_has_registers(whole_frames(table)) || !root_has_room(table)) {
		log_line("cannot remap the MSI-X table of " ID_FORMAT " at 0x%lx",
			 ID_PARTS(function->id), table.start);
		return;
	}
	function->table = table;
	root_set_view(whole_frames(table), VIEW_READ_ONLY);
	cell_flush_translations(&root_cell);
}

void msix_release_root_table(struct function *function)
{
	root_set_view(whole_frames(function->table), VIEW_OPEN);
	function->table = (struct range){ 0 };
}
