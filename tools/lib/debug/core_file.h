/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a cell's memory and registers as an ELF core file. */
#ifndef TOOLS_CORE_FILE_H
#define TOOLS_CORE_FILE_H

#include "held_cell.h"

/* All memory is also here, at addresses that no page table can map. */
#define PHYSICAL_VIEW 0x8000000000000000ULL
#define CRASH_THREAD  100000 /* the id of the one with the registers of the crash */

/* The cell can go on after the first step. Its pages of zeroes are left as holes. */
bool core_file_write_memory(int file, struct held_cell *cell, struct error *error);
/* `view` has the page tables that give the file its addresses. */
bool core_file_finish(int file, const struct held_cell *cell, const struct cloister_registers *view,
		      struct error *error);

#endif
