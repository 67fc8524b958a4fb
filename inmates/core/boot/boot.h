/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * core-boot: a bare-metal inmate that turns a fresh cell into nodes, and then hands each CPU to the
 * kernel that root has put in its slot. Of core-boot only start.S is ever run again.
 */
#ifndef CORE_BOOT_H
#define CORE_BOOT_H

#include <cloister/core/environment.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/start.h>
#include "kernel.h"

struct span {
	gpa_t start;
	uint64_t size;
};

/* What the nodes' first capabilities are made from. */
struct layout {
	struct span memory[CORE_MEMORY_RANGES]; /* to be divided among them */
	struct span pool[CORE_MEMORY_RANGES];	/* for all of them, if the cell has one */
	struct span files, shared, roster, info;
	uint64_t clock_offset, epoch;
};

/* memory.c */

/* Zeroed frames between the mailbox and the slots, at addresses that are also physical. */
void *boot_allocate(uint64_t size);
/* Builds the kernels' page tables, and makes the direct map usable here too. */
gpa_t map_cell(uint32_t node_count);
void map_device(gpa_t start, uint64_t size);
void divide_memory(struct layout *layout, uint32_t node_count);

/* pci.c */

void find_functions(struct core_function *functions, const struct layout *layout);

/* node.c */

void build_node(uint32_t number, const struct layout *layout);

/* start.S */

void start_kernel32(void);
_Noreturn void start_kernel(uint32_t slot);
extern const char init_image[];

#endif
