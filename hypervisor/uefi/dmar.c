// SPDX-License-Identifier: GPL-2.0-only
/* Intel's DMAR table (VT-d specification 4.1, chapter 8). */
#include "pci/config.h"
#include "uefi/iommu_tables.h"

#define DMAR_INTR_REMAP	     BIT(0)
#define DRHD_INCLUDE_PCI_ALL BIT(0)
#define DRHD_SIZE	     MASK(3, 0)

#define DRHD 0
#define RMRR 1

#define SCOPE_ENDPOINT 1
#define SCOPE_BRIDGE   2
#define SCOPE_IOAPIC   3

struct PACKED dmar {
	uint8_t address_width, flags, reserved[10];
};

struct PACKED structure {
	uint16_t type, length;
};

struct PACKED drhd {
	uint8_t flags, size;
	uint16_t segment;
	uint64_t base;
};

struct PACKED rmrr {
	uint16_t reserved, segment;
	uint64_t base, limit;
};

struct PACKED scope {
	uint8_t type, length, flags, reserved, enumeration_id, start_bus;
};

struct PACKED hop {
	uint8_t device, function;
};

/* All ones if there is no such bridge. Firmware maps configuration space where it is. */
static uint32_t buses_behind(const struct machine *found, uint32_t bridge)
{
	hpa_t space = machine_config_space(found, bridge);

	return space ? *(volatile const uint32_t *)(space + PCI_BUSES) : UINT32_MAX;
}

/* Each hop but the last is a bridge, whose secondary bus has the next. NO_ID if one is absent. */
static uint32_t follow_path(const struct machine *found, uint32_t segment, uint32_t bus,
			    struct acpi_cursor path)
{
	const struct hop *hop;

	while ((hop = ACPI_TAKE(&path, struct hop))) {
		uint32_t id = PLACE(segment, ID_SEGMENT) | PLACE(bus, ID_BUS) |
			      PLACE(hop->device, ID_DEVICE) | PLACE(hop->function, ID_FUNCTION);

		if (!path.left)
			return id;
		if (buses_behind(found, id) == UINT32_MAX)
			break;
		bus = FIELD(buses_behind(found, id), BUSES_SECONDARY);
	}
	return NO_ID;
}

static bool add_scope(struct machine *found, const struct scope *scope, uint32_t id,
		      struct id_range ids)
{
	uint32_t buses = scope->type == SCOPE_BRIDGE ? buses_behind(found, id) : UINT32_MAX;

	if (scope->type == SCOPE_IOAPIC && ids.kind == IDS_COVERED)
		set_ioapic_source(found, scope->enumeration_id, id);
	if (scope->type != SCOPE_ENDPOINT && scope->type != SCOPE_BRIDGE)
		return true;
	ids.first = ids.last = id;
	if (!add_ids(found, ids))
		return false;

	ids.first = (id & ID_SEGMENT) | PLACE(FIELD(buses, BUSES_SECONDARY), ID_BUS);
	ids.last = (id & ID_SEGMENT) | PLACE(FIELD(buses, BUSES_SUBORDINATE), ID_BUS) | ID_DEVICE |
		   ID_FUNCTION;
	return buses == UINT32_MAX || ids.first <= id || ids.first > ids.last ||
	       add_ids(found, ids);
}

static bool read_scopes(struct machine *found, uint32_t segment, struct acpi_cursor scopes,
			struct id_range ids)
{
	const struct scope *scope;

	while ((scope = ACPI_TAKE(&scopes, struct scope))) {
		struct acpi_cursor path = { scopes.at, scope->length - sizeof(*scope) };
		uint32_t id;

		if (!acpi_take(&scopes, path.left))
			return false;
		id = follow_path(found, segment, scope->start_bus, path);
		if (id != NO_ID && !add_scope(found, scope, id, ids))
			return false;
	}
	return true;
}

static bool read_drhd(struct machine *found, struct acpi_cursor body)
{
	const struct drhd *drhd = ACPI_TAKE(&body, struct drhd);
	struct id_range ids = { .kind = IDS_COVERED };
	struct range registers;

	if (!drhd)
		return false;
	registers =
		(struct range){ drhd->base, drhd->base + (FRAME_SIZE << (drhd->size & DRHD_SIZE)) };
	if (!add_iommu(found, (struct machine_iommu){ registers, drhd->segment, NO_ID, 0 }))
		return false;
	ids.first = PLACE(drhd->segment, ID_SEGMENT);
	ids.last = ids.first | ID_REQUESTER;
	return (!(drhd->flags & DRHD_INCLUDE_PCI_ALL) || add_ids(found, ids)) &&
	       read_scopes(found, drhd->segment, body, ids);
}

static bool read_rmrr(struct machine *found, struct acpi_cursor body)
{
	const struct rmrr *rmrr = ACPI_TAKE(&body, struct rmrr);

	/* Firmware is known to leave empty regions in the table. */
	return rmrr &&
	       (rmrr->limit <= rmrr->base ||
		read_scopes(found, rmrr->segment, body,
			    (struct id_range){ .kind = IDS_RESERVED,
					       .memory = { rmrr->base, rmrr->limit + 1 } }));
}

bool dmar_survey(struct acpi_cursor table, struct machine *found)
{
	const struct dmar *dmar = ACPI_TAKE(&table, struct dmar);
	const struct structure *structure;

	if (!dmar)
		return false;
	found->iommu_kind = IOMMU_VTD;
	found->may_remap_interrupts = dmar->flags & DMAR_INTR_REMAP;
	while ((structure = ACPI_TAKE(&table, struct structure))) {
		struct acpi_cursor body = { table.at, structure->length - sizeof(*structure) };

		if (!acpi_take(&table, body.left) ||
		    (structure->type == DRHD && !read_drhd(found, body)) ||
		    (structure->type == RMRR && !read_rmrr(found, body)))
			return false;
	}
	return true;
}
