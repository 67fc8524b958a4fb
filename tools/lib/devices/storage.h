/* SPDX-License-Identifier: GPL-2.0-only */
/* Readies NVMe VFs for a new cell's `storage`, and clears up after cells that are gone. */
#ifndef TOOLS_STORAGE_H
#define TOOLS_STORAGE_H

#include "control.h"

/* The callers of both have opened the control device with CONTROL_CHANGE. */

/* Adds a claim for each storage node. Unless the cell is then created, storage_sweep() follows. */
bool storage_prepare(struct control *control, struct config *config, struct error *error);
/* Undoes that for every VF that no cell has now. */
bool storage_sweep(struct error *error);

#endif
