// SPDX-License-Identifier: GPL-2.0-only
/* The tables that every machine has. Section numbers are those of ACPI 6.5. */
#include "uefi/iommu_tables.h"

#define RSDP_WITH_XSDT	 2
#define ADDRESS_SPACE_IO 1
#define CHIPSET_BLOCK	 0x80
#define MADT_ENABLED	 BIT(0)
#define MADT_NO_APIC_ID	 0xff

#define MADT_APIC   0
#define MADT_IOAPIC 1
#define MADT_X2APIC 9

struct PACKED rsdp { /* 5.2.5.3 */
	uint8_t signature[8], checksum, oem[6], revision;
	uint32_t rsdt, length;
	uint64_t xsdt;
};

typedef uint64_t xsdt_entry_t ALIGNED(1);

struct PACKED generic_address { /* 5.2.3.2 */
	uint8_t space, format[3];
	uint64_t address;
};

#define PM_TIMER_BLOCK 5
#define FIXED_BLOCKS   8

struct PACKED fadt { /* 5.2.9, less the header */
	uint8_t before_smi[48 - sizeof(struct acpi_header)];
	uint32_t smi_command, smi_values;
	uint32_t blocks[FIXED_BLOCKS];
};

struct PACKED fadt_extension {
	uint8_t before_reset[116 - 88];
	struct generic_address reset;
	uint8_t before_blocks[148 - 128];
	struct generic_address blocks[FIXED_BLOCKS];
};

struct PACKED mcfg_entry { /* PCI Firmware Specification 3.3, 4.1.2 */
	uint64_t base;
	uint16_t segment;
	uint8_t first_bus, last_bus;
	uint32_t reserved;
};

struct PACKED madt { /* 5.2.12 */
	uint32_t apic_address, flags;
};

struct PACKED madt_entry {
	uint8_t type, length;
};

struct PACKED madt_apic {
	uint8_t uid, id;
	uint32_t flags;
};

struct PACKED madt_ioapic {
	uint8_t id, reserved;
	uint32_t address, first_interrupt;
};

struct PACKED madt_x2apic {
	uint16_t reserved;
	uint32_t id, flags, uid;
};

const void *acpi_take(struct acpi_cursor *cursor, size_t size)
{
	const void *taken = cursor->at;

	if (size > cursor->left) {
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

static struct acpi_cursor body_of(const struct acpi_header *table)
{
	return (struct acpi_cursor){ (const uint8_t *)(table + 1),
				     table->length - MIN(table->length, sizeof(*table)) };
}

/* What follows the header of that table; empty, at NULL, if there is none. */
static struct acpi_cursor acpi_find(const void *rsdp, const char *signature)
{
	const struct rsdp *root = rsdp;
	struct acpi_cursor list = { 0 };
	const xsdt_entry_t *entry;

	if (root && root->revision >= RSDP_WITH_XSDT && root->xsdt)
		list = body_of((const void *)root->xsdt);
	while ((entry = ACPI_TAKE(&list, xsdt_entry_t)))
		if (*entry && !__builtin_memcmp((const void *)*entry, signature, sizeof(uint32_t)))
			return body_of((const void *)*entry);
	return (struct acpi_cursor){ 0 };
}

/* Chipsets keep more, such as their watchdog, around the registers that ACPI names. */
static void add_system_port(struct machine *found, uint32_t port)
{
	uint64_t start = ROUND_DOWN(port, CHIPSET_BLOCK);

	found->system_ports[found->system_port_count++] =
		(struct range){ start, start + CHIPSET_BLOCK };
}

static uint32_t port_of(const struct generic_address *wide, uint32_t narrow)
{
	return wide && wide->address && wide->space == ADDRESS_SPACE_IO ? wide->address : narrow;
}

static void read_fadt(struct acpi_cursor table, struct machine *found)
{
	const struct fadt *fadt = ACPI_TAKE(&table, struct fadt);
	const struct fadt_extension *extension = ACPI_TAKE(&table, struct fadt_extension);

	if (!fadt)
		return;
	add_system_port(found, fadt->smi_command);
	add_system_port(found, port_of(extension ? &extension->reset : NULL, 0));
	for (unsigned int i = 0; i < FIXED_BLOCKS; i++) {
		uint32_t port = port_of(extension ? &extension->blocks[i] : NULL, fadt->blocks[i]);

		add_system_port(found, port);
		if (i == PM_TIMER_BLOCK)
			found->timer_port = port;
	}
}

static void read_mcfg(struct acpi_cursor table, struct machine *found)
{
	const struct mcfg_entry *entry;

	ACPI_TAKE(&table, uint64_t); /* reserved */
	while (found->ecam_count < MAX_SEGMENTS && (entry = ACPI_TAKE(&table, struct mcfg_entry))) {
		uint32_t segment = PLACE(entry->segment, ID_SEGMENT);

		found->ecams[found->ecam_count++] = (struct machine_ecam){
			entry->base, segment | PLACE(entry->first_bus, ID_BUS),
			segment | PLACE(entry->last_bus, ID_BUS) | ID_DEVICE | ID_FUNCTION
		};
	}
}

static const char *read_iommus(const void *rsdp, struct machine *found)
{
	struct acpi_cursor dmar = acpi_find(rsdp, "DMAR"), ivrs = acpi_find(rsdp, "IVRS");
	const uint8_t *body = dmar.at ?: ivrs.at;

	if (!body)
		return NULL;
	/* Going on without it would leave cells open to root's devices. */
	if (!(dmar.at ? dmar_survey(dmar, found) : ivrs_survey(ivrs, found)))
		return "the firmware's table of IOMMUs (DMAR or IVRS) is damaged or too large";
	found->iommu_table = (hpa_t)(body - sizeof(struct acpi_header));

	/* A source that could not be remapped would be blocked. */
	found->may_remap_interrupts &= found->ecam_count != 0;
	for (unsigned int i = 0; i < found->ioapic_count; i++)
		found->may_remap_interrupts &= found->ioapics[i].source != NO_ID;
	return NULL;
}

static bool has_cpu(const struct machine *found, uint32_t apic_id)
{
	for (unsigned int i = 0; i < found->cpu_count; i++)
		if (found->apic_ids[i] == apic_id)
			return true;
	return false;
}

static const char *add_cpu(struct machine *found, uint32_t apic_id, uint32_t flags)
{
	/* Some firmware lists a CPU in both forms. */
	if (!(flags & MADT_ENABLED) || apic_id == UINT32_MAX || has_cpu(found, apic_id))
		return NULL;
	if (apic_id >= CLOISTER_MAX_APIC_ID)
		return "a CPU's APIC id is above 4095";
	found->apic_ids[found->cpu_count++] = apic_id;
	return NULL;
}

static const char *read_madt_entry(struct machine *found, uint8_t type, struct acpi_cursor body)
{
	const struct madt_x2apic *x2apic;
	const struct madt_ioapic *ioapic;
	const struct madt_apic *apic;

	if (type == MADT_APIC && (apic = ACPI_TAKE(&body, struct madt_apic)))
		return apic->id == MADT_NO_APIC_ID ? NULL : add_cpu(found, apic->id, apic->flags);
	if (type == MADT_X2APIC && (x2apic = ACPI_TAKE(&body, struct madt_x2apic)))
		return add_cpu(found, x2apic->id, x2apic->flags);
	if (type == MADT_IOAPIC && (ioapic = ACPI_TAKE(&body, struct madt_ioapic))) {
		if (found->ioapic_count == MAX_IOAPICS)
			return "the machine has more than 64 IO-APICs";
		found->ioapics[found->ioapic_count++] =
			(struct machine_ioapic){ ioapic->address, ioapic->id, NO_ID };
	}
	return NULL;
}

const char *acpi_survey(const void *rsdp, struct machine *found)
{
	struct acpi_cursor table = acpi_find(rsdp, "APIC");
	const struct madt_entry *entry;

	if (!ACPI_TAKE(&table, struct madt))
		return "the firmware has no ACPI table of CPUs (MADT)";
	while ((entry = ACPI_TAKE(&table, struct madt_entry))) {
		struct acpi_cursor body = { table.at, entry->length - sizeof(*entry) };
		const char *problem;

		if (!acpi_take(&table, body.left))
			return "the firmware's table of CPUs (MADT) is damaged";
		problem = read_madt_entry(found, entry->type, body);
		if (problem)
			return problem;
	}
	if (!has_cpu(found, found->boot_cpu))
		return "the firmware's table of CPUs (MADT) lacks the boot CPU";

	read_fadt(acpi_find(rsdp, "FACP"), found);
	read_mcfg(acpi_find(rsdp, "MCFG"), found);
	return found->timer_port ? read_iommus(rsdp, found) : "the machine lacks an ACPI PM timer";
}
