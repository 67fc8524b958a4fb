/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine as the UEFI loader found it. It does not change once the hypervisor has it. */
#ifndef CORE_MACHINE_H
#define CORE_MACHINE_H

#include "core/base.h"

#define MAX_RAM_RANGES	 512
#define MAX_ADDRESS_BITS 48 /* what four levels of nested tables reach */

struct machine {
	struct range reserved; /* the hypervisor's own whole pages, with its image first */
	hpa_t trampoline; /* real-mode code below 1 MiB that leads to core_header.enter_other */
	uint32_t address_bits;
	uint32_t timer_port; /* the ACPI PM timer */
	uint32_t boot_cpu;
	uint32_t cpu_count, ram_count;
	uint16_t apic_ids[CLOISTER_MAX_APIC_ID];
	struct range
		ram[MAX_RAM_RANGES]; /* what Linux may allocate; ascending, with gaps between */
};

extern struct machine machine;

/* Root's tables map everything below this with pages, so that any of them can be taken away. */
static inline hpa_t machine_ram_top(const struct machine *found)
{
	return MAX(ROUND_UP(found->ram[found->ram_count - 1].end, GIB), 4 * GIB);
}

bool machine_is_ram(hpa_t start, uint64_t size);
uint64_t machine_ram_size(void);

#endif
