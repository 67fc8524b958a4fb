/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's ACPI tables. */
#ifndef TOOLS_ACPI_H
#define TOOLS_ACPI_H

#include "firmware.h"
#include "topology.h"

/* A cell's CPUs, within the machine's. */
struct cell_cpus {
	const struct topology *topology;
	struct cpu_set set;
	uint32_t boot_cpu;
};

/* Adds the tables to an empty block, the RSDP first, and returns the RSDP's address. */
gpa_t acpi_build(struct firmware *firmware, const struct cell_cpus *cpus,
		 const struct device_config *devices);

#endif
