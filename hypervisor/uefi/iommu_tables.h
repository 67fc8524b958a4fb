/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads what the firmware says of the IOMMUs. The MADT and the MCFG have been read already. */
#pragma once

#include "uefi/acpi.h"

/* Each returns false if its table is damaged, or lists more than there is room for. */
bool dmar_survey(struct acpi_cursor table, struct machine *found);
bool ivrs_survey(struct acpi_cursor table, struct machine *found);

static inline bool add_iommu(struct machine *found, struct machine_iommu unit)
{
	if (found->iommu_count == MAX_IOMMUS || !unit.registers.start ||
	    unit.registers.start % FRAME_SIZE || unit.registers.start >= BIT(found->address_bits) ||
	    unit.registers.end > BIT(found->address_bits))
		return false;
	found->iommus[found->iommu_count++] = unit;
	return true;
}

static inline bool add_ids(struct machine *found, struct id_range ids)
{
	if (found->id_range_count == MAX_ID_RANGES || ids.first > ids.last ||
	    ids.memory.start > ids.memory.end)
		return false;
	found->id_ranges[found->id_range_count++] = ids;
	return true;
}

static inline void set_ioapic_source(struct machine *found, uint8_t ioapic_id, uint32_t source)
{
	for (unsigned int i = 0; i < found->ioapic_count; i++)
		if (found->ioapics[i].id == ioapic_id)
			found->ioapics[i].source = source;
}
