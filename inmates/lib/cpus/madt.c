// SPDX-License-Identifier: BSD-2-Clause
/* Numbers the cell's CPUs from the enabled entries of the MADT (ACPI 6.5, 5.2.12). */
#include <cloister/inmate.h>

enum {
	MADT_LOCAL_APIC = 0,
	MADT_LOCAL_X2APIC = 9,
	MADT_ENABLED = 1
};

struct __attribute__((packed)) rsdp {
	uint8_t version_1[20];
	uint32_t length;
	gpa_t xsdt;
};

struct __attribute__((packed)) table_header {
	char signature[4];
	uint32_t length;
	uint8_t rest[28];
};

struct __attribute__((packed)) xsdt {
	struct table_header header;
	gpa_t tables[];
};

struct __attribute__((packed)) madt {
	struct table_header header;
	uint32_t apic_address, flags;
	uint8_t entries[];
};

struct __attribute__((packed)) madt_entry {
	uint8_t type, length;
	union {
		struct __attribute__((packed)) {
			uint8_t uid, id;
			uint32_t flags;
		} apic;
		struct __attribute__((packed)) {
			uint16_t reserved;
			uint32_t id, flags, uid;
		} x2apic;
	};
};

_Static_assert(offsetof(struct rsdp, xsdt) == 24, "ACPI 6.5, 5.2.5.3");
_Static_assert(sizeof(struct madt) == 44 && sizeof(struct madt_entry) == 16, "ACPI 6.5, 5.2.12");

static uint16_t apic_ids[CLOISTER_MAX_APIC_ID];
static unsigned int count;

static const struct madt *find_madt(void)
{
	const struct rsdp *rsdp = physical(cell.start_info->rsdp);
	const struct xsdt *xsdt = physical(rsdp->xsdt);

	for (size_t i = 0; i < (xsdt->header.length - sizeof(*xsdt)) / sizeof(gpa_t); i++) {
		const struct madt *table = physical(xsdt->tables[i]);

		if (memcmp(table->header.signature, "APIC", sizeof(table->header.signature)) == 0)
			return table;
	}
	panic("the loader gave no MADT");
}

static void add_cpu(uint32_t id, uint32_t flags)
{
	if (flags & MADT_ENABLED && id != apic_ids[0])
		apic_ids[count++] = (uint16_t)id;
}

__attribute__((constructor)) static void find_cpus(void)
{
	const struct madt *madt = find_madt();
	const struct madt_entry *entry;

	apic_ids[count++] = (uint16_t)apic_id();
	for (size_t at = 0; at < madt->header.length - sizeof(*madt); at += entry->length) {
		entry = (const struct madt_entry *)&madt->entries[at];
		if (entry->type == MADT_LOCAL_APIC)
			add_cpu(entry->apic.id, entry->apic.flags);
		else if (entry->type == MADT_LOCAL_X2APIC)
			add_cpu(entry->x2apic.id, entry->x2apic.flags);
	}
}

unsigned int cpu_count(void)
{
	return count;
}

uint32_t cpu_apic_id(unsigned int index)
{
	if (index >= count)
		panic("there is no CPU %u; the cell has %u", index, count);
	return apic_ids[index];
}

void ipi_send(unsigned int index, unsigned int vector)
{
	apic_send(cpu_apic_id(index), ICR_FIXED | ICR_ASSERT | vector);
}

void nmi_send(unsigned int index)
{
	apic_send(cpu_apic_id(index), ICR_NMI | ICR_ASSERT);
}
