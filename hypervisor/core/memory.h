/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's memory as root manages it, and root's buffers. The caller holds the management lock. */
#pragma once

#include "core/cell.h"

/* Whether a range lies within the cell's own memory, on one side of each hole. Needs no lock. */
bool memory_holds(const struct cell *cell, gpa_t address, uint64_t size);
/* Reads or writes the cell's memory for root. The caller has checked that root may. */
result_t memory_copy(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size,
		     enum rights direction);

result_t memory_add(struct cell *cell, const hpa_t *list, size_t count);
/* A cell calls this one for itself, without the lock. */
result_t memory_release(struct cell *cell, uint64_t pages);
result_t memory_remove(struct cell *cell, uint64_t count);
result_t memory_wipe(struct cell *cell);
result_t memory_write(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size);

/* Opens pages of the cell's memory to the function in a slot, or closes them. */
void memory_map_dma(struct cell *cell, unsigned int slot, gpa_t page, enum rights rights);

result_t copy_from_root(void *to, hpa_t buffer, size_t size);
result_t copy_to_root(hpa_t buffer, void *from, size_t size);
