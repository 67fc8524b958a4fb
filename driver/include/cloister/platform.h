/* SPDX-License-Identifier: BSD-2-Clause */
/* The machine that a cell sees: the hypervisor's part, and what root and cells agree on besides. */
#pragma once

#include <cloister/cell-machine.h>

#define CLOISTER_LINKS_START	0xf0000000ULL /* up to the console: see link.h */
#define CLOISTER_GRANTS_ADDRESS 0xfe400000ULL /* up to the IO-APIC: grants for programs */

/* BARs lie in this window where they fit, and otherwise above the cell's memory. */
#define CLOISTER_PCI_WINDOW_START CLOISTER_LOW_HOLE_START
#define CLOISTER_PCI_WINDOW_END	  CLOISTER_LINKS_START

/* The IO-APIC pins for the bells of links, and the ACPI device that lists them. */
#define CLOISTER_FIRST_LINK_PIN 16
#define CLOISTER_LINK_PINS	8
#define CLOISTER_LINKS_DEVICE	"CLST0001"

/* The PVH module with this command line is the cell's config, as a flattened device tree. */
#define CLOISTER_CONFIG_MODULE "cloister-config"
