/* SPDX-License-Identifier: GPL-2.0-only */
/* Which MSRs a guest has. */
#pragma once

#include "core/cell.h"

void msr_map_init(struct cell *cell);
/* Clears, on this CPU, every MSR that a cell can write or that could act on it. */
void msr_wipe(void);
