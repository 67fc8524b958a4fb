/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Address spaces: what a cell can reach. The caller holds the management lock, and calls
 * cell_flush_translations() after taking anything away.
 */
#pragma once

#include "core/cell.h"

/* Whether the cell's frames are enough to map `size` more bytes with leaves of that level. */
result_t space_check_room(const struct cell *cell, uint64_t size, enum level leaves);
/* Whether a range lies within the machine's address width, with nothing mapped in it. */
bool space_is_free(const struct cell *cell, gpa_t address, uint64_t size);
void space_map(struct cell *cell, gpa_t address, hpa_t to, uint64_t size, enum rights rights);
void space_unmap(struct cell *cell, gpa_t address, uint64_t size);

/*
 * With no more rights than the cell has; `direction` is RIGHT_READ or RIGHT_WRITE. It needs no
 * lock. A cell's must be RAM, but root also runs the firmware's code, which is not Linux's to
 * allocate.
 */
bool space_copy(const struct cell *cell, gpa_t address, void *bytes, size_t size,
		enum rights direction);

enum view {
	VIEW_OPEN,
	VIEW_HIDDEN,
	VIEW_READ_ONLY, /* writes are emulated */
	VIEW_EMULATED,
};

/* Root's addresses are the machine's. What is hidden from it reads as zeroes. */
void root_space_init(void);
/* Whole frames. Its devices can reach only what is VIEW_OPEN. */
void root_set_view(struct range range, enum view view);
/* Whether root has the frames to change its view of that range. */
bool root_has_room(struct range range);
/* Whether all of a range is VIEW_OPEN, and none of it is RAM. */
bool root_has_registers(struct range range);

/* Whether an address that root's table leads to is in a frame that stands in for hidden ones. */
bool root_is_stand_in(hpa_t mapped_to);

/*
 * To drop a write of root's to something hidden, a CPU opens the address onto a scratch frame,
 * lets that one instruction run, and closes it. These need no lock.
 */
bool root_open_sink(hpa_t address);
void root_close_sink(hpa_t address);
