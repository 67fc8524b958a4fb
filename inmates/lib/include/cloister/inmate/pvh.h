/* SPDX-License-Identifier: BSD-2-Clause */
/* What a PVH loader hands over, as Xen's "x86/HVM direct boot ABI" defines it. */
#ifndef CLOISTER_INMATE_PVH_H
#define CLOISTER_INMATE_PVH_H

#define PVH_NOTE_PHYS32_ENTRY 18
#define PVH_MEMORY_RAM	      1

#ifndef __ASSEMBLER__

#include <cloister/types.h>

struct pvh_start_info {
	uint32_t magic, version, flags;
	uint32_t module_count;
	gpa_t modules;
	gpa_t command_line;
	gpa_t rsdp;
	gpa_t regions;
	uint32_t region_count;
	uint32_t reserved;
};

struct pvh_module {
	gpa_t address;
	uint64_t size;
	gpa_t command_line;
	uint64_t reserved;
};

struct pvh_region {
	gpa_t address;
	uint64_t size;
	uint32_t type;
	uint32_t reserved;
};

_Static_assert(sizeof(struct pvh_start_info) == 56, "hvm_start_info, version 1");
_Static_assert(sizeof(struct pvh_module) == 32, "hvm_modlist_entry");
_Static_assert(sizeof(struct pvh_region) == 24, "hvm_memmap_table_entry");

#endif
#endif
