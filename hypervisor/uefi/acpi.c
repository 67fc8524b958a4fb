// SPDX-License-Identifier: GPL-2.0-only
/* The tables that every machine has. Section numbers are those of ACPI 6.5. */
#include "uefi/acpi.h"

#define RSDP_WITH_XSDT	 2
#define ADDRESS_SPACE_IO 1
#define MADT_ENABLED	 BIT(0)
#define MADT_NO_APIC_ID	 0xff

enum {
	MADT_APIC = 0,
	MADT_X2APIC = 9
};

struct PACKED rsdp { /* 5.2.5.3 */
	char signature[8];
	uint8_t checksum;
	char oem[6];
	uint8_t revision;
	uint32_t rsdt, length;
	uint64_t xsdt;
};

struct PACKED xsdt_entry {
	uint64_t address;
};

struct PACKED fadt { /* 5.2.9, less the header */
	uint8_t before_timer[76 - sizeof(struct acpi_header)];
	uint32_t pm_timer_port;
};

struct PACKED fadt_extension {
	uint8_t before_timer[208 - 80];
	uint8_t pm_timer_space, pm_timer_format[3];
	uint64_t pm_timer_address;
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

static bool has_signature(const struct acpi_header *table, const char *signature)
{
	for (size_t i = 0; i < sizeof(table->signature); i++)
		if (table->signature[i] != signature[i])
			return false;
	return true;
}

struct acpi_cursor acpi_find(const void *rsdp, const char *signature)
{
	const struct rsdp *root = rsdp;
	struct acpi_cursor list = { 0 };
	const struct xsdt_entry *entry;

	if (root && root->revision >= RSDP_WITH_XSDT && root->xsdt)
		list = body_of((const void *)root->xsdt);
	while ((entry = ACPI_TAKE(&list, struct xsdt_entry)))
		if (entry->address && has_signature((const void *)entry->address, signature))
			return body_of((const void *)entry->address);
	return (struct acpi_cursor){ 0 };
}

static uint32_t find_timer(struct acpi_cursor table)
{
	const struct fadt *fadt = ACPI_TAKE(&table, struct fadt);
	const struct fadt_extension *extension = ACPI_TAKE(&table, struct fadt_extension);

	if (extension && extension->pm_timer_address &&
	    extension->pm_timer_space == ADDRESS_SPACE_IO)
		return extension->pm_timer_address;
	return fadt ? fadt->pm_timer_port : 0;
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
	const struct madt_apic *apic;

	if (type == MADT_APIC && (apic = ACPI_TAKE(&body, struct madt_apic)))
		return apic->id == MADT_NO_APIC_ID ? NULL : add_cpu(found, apic->id, apic->flags);
	if (type == MADT_X2APIC && (x2apic = ACPI_TAKE(&body, struct madt_x2apic)))
		return add_cpu(found, x2apic->id, x2apic->flags);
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

	found->timer_port = find_timer(acpi_find(rsdp, "FACP"));
	return found->timer_port ? NULL : "the machine lacks an ACPI PM timer";
}
