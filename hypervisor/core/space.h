/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Address spaces: what a cell can reach. The caller holds the management lock, and calls
 * cell_flush_translations() after taking anything away.
 */
#ifndef CORE_SPACE_H
#define CORE_SPACE_H

#include "core/cell.h"

/* Whether the cell's frames are enough to map `size` more bytes with leaves of that level. */
result_t space_check_room(const struct cell *cell, uint64_t size, enum level leaves);
/* Whether a range lies within the machine's address width, with nothing mapped in it. */
bool space_is_free(const struct cell *cell, gpa_t address, uint64_t size);
void space_map(struct cell *cell, gpa_t address, hpa_t to, uint64_t size, enum rights rights);
void space_unmap(struct cell *cell, gpa_t address, uint64_t size);

/* Root's addresses are the machine's. What is hidden from it reads as zeroes. */
void root_space_init(void);
void root_hide_page(hpa_t page);
void root_show_page(hpa_t page);

/*
 * To drop a write of root's to something hidden, a CPU opens the address onto a scratch frame,
 * lets that one instruction run, and closes it. These need no lock.
 */
bool root_open_sink(hpa_t address);
void root_close_sink(hpa_t address);

#endif
