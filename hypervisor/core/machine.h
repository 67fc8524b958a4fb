/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine as the UEFI loader found it. It does not change once the hypervisor has it. */
#pragma once

#include "core/base.h"

#define MAX_RAM_RANGES	 512
#define MAX_IOAPICS	 64
#define MAX_IOMMUS	 128
#define MAX_SEGMENTS	 32
#define MAX_ID_RANGES	 1024
#define MAX_SYSTEM_PORTS 16
#define MAX_ADDRESS_BITS 48 /* what four levels of nested tables reach */

/* A PCI function's id is as in struct cloister_function. Other sources of interrupts have one too.
 */
#define ID_SEGMENT   MASK(31, 16)
#define ID_REQUESTER MASK(15, 0)
#define ID_BUS	     MASK(15, 8)
#define ID_DEVICE    MASK(7, 3)
#define ID_FUNCTION  MASK(2, 0)
#define NO_ID	     UINT32_MAX
#define ID_FORMAT    "%04x:%02x:%02x.%x"
#define ID_PARTS(id)                                                          \
	(unsigned int)FIELD(id, ID_SEGMENT), (unsigned int)FIELD(id, ID_BUS), \
		(unsigned int)FIELD(id, ID_DEVICE), (unsigned int)FIELD(id, ID_FUNCTION)

struct machine_ioapic {
	hpa_t registers;
	uint32_t id;
	uint32_t source; /* or NO_ID */
};

struct machine_iommu {
	struct range registers;
	uint32_t segment;
	uint32_t function; /* or NO_ID, if it is no PCI function */
	uint32_t flags;	   /* of an IVHD block */
};

/* A segment's configuration space, for the buses that it has. */
struct machine_ecam {
	hpa_t base; /* of bus 0 */
	uint32_t first_id, last_id;
};

struct id_range {
	uint32_t first, last;
	enum {
		IDS_COVERED,
		IDS_RESERVED
	} kind;		     /* by an IOMMU; by firmware, for its own DMA */
	uint32_t flags;	     /* of an IVHD device entry */
	struct range memory; /* that firmware's DMA goes to */
};

struct machine {
	struct range reserved; /* the hypervisor's own whole pages, with its image first */
	hpa_t trampoline; /* real-mode code below 1 MiB that leads to core_header.enter_other */
	void *microcode;  /* an update, which may not be for this CPU */
	uint64_t microcode_size, ram_size;
	uint32_t address_bits, tsc_khz; /* the hypervisor adds the second, and the next */
	char backend[8];
	uint32_t timer_port; /* the ACPI PM timer */
	uint32_t boot_cpu;
	uint32_t cpu_count, ram_count;
	uint16_t apic_ids[CLOISTER_MAX_APIC_ID];
	struct range
		ram[MAX_RAM_RANGES]; /* what Linux may allocate; ascending, with gaps between */

	enum {
		IOMMU_NONE,
		IOMMU_VTD,
		IOMMU_AMDVI
	} iommu_kind;
	bool may_remap_interrupts; /* as far as the firmware's tables say */
	hpa_t iommu_table;	   /* the ACPI table that root must not find */
	uint32_t ioapic_count, iommu_count, ecam_count, id_range_count, system_port_count;
	struct machine_ioapic ioapics[MAX_IOAPICS];
	struct machine_iommu iommus[MAX_IOMMUS];
	struct machine_ecam ecams[MAX_SEGMENTS];
	struct id_range id_ranges[MAX_ID_RANGES];
	struct range system_ports[MAX_SYSTEM_PORTS]; /* ACPI's fixed hardware */
};

extern struct machine machine;

/* Root's tables map everything below this with pages, so that any of them can be taken away. */
static inline hpa_t machine_ram_top(const struct machine *found)
{
	return MAX(ROUND_UP(found->ram[found->ram_count - 1].end, GIB), 4 * GIB);
}

#define ECAM_FUNCTION_SIZE FRAME_SIZE

/* A function's configuration space, or 0. */
static inline hpa_t machine_config_space(const struct machine *found, uint32_t id)
{
	for (const struct machine_ecam *ecam = found->ecams;
	     ecam < found->ecams + found->ecam_count; ecam++)
		if (id >= ecam->first_id && id <= ecam->last_id)
			return ecam->base + FIELD(id, ID_REQUESTER) * ECAM_FUNCTION_SIZE;
	return 0;
}

/* The first IOMMU of a segment holds the tables that all of that segment's share. */
static inline unsigned int machine_first_iommu(const struct machine *found, uint32_t segment)
{
	unsigned int index = 0;

	while (index < found->iommu_count && found->iommus[index].segment != segment)
		index++;
	return index;
}

bool machine_lists_id(uint32_t id, unsigned int kind);
bool machine_is_ram(hpa_t start, uint64_t size);
