/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two vendors' drivers share. */
#pragma once

#include "core/core.h"
#include "iommu/iommu.h"

extern const struct iommu vtd, amdvi;
extern struct unit units[MAX_IOMMUS];

#define for_each_unit() for (struct unit *unit = units; unit < units + machine.iommu_count; unit++)

static inline struct unit *unit_for(uint32_t id)
{
	return &units[machine_first_iommu(&machine, FIELD(id, ID_SEGMENT))];
}

#define read32(unit, offset) device_read((unit)->found->registers.start + (offset), 4)
#define read64(unit, offset) device_read((unit)->found->registers.start + (offset), 8)
#define write32(unit, offset, value) \
	device_write((unit)->found->registers.start + (offset), 4, value)
#define write64(unit, offset, value) \
	device_write((unit)->found->registers.start + (offset), 8, value)

/* Waits for bits of a 32-bit register. An IOMMU that hangs is fatal, since it protects nobody. */
void unit_await(const struct unit *unit, unsigned int offset, uint32_t mask, uint32_t value);
/* Queues the commands and then `finish`, which must set unit->done; and waits for that. */
void unit_run(struct unit *unit, unsigned int tail_register, const struct wide *commands,
	      size_t count, struct wide finish);

enum fault {
	FAULT_READ,
	FAULT_WRITE,
	FAULT_INTERRUPT
};

void iommu_fault(const struct unit *unit, uint16_t requester, enum fault fault, uint64_t address);
