/* SPDX-License-Identifier: GPL-2.0-only */
/* Which MSRs a guest has. */
#pragma once

#include "core/cell.h"

#define MSR_L3_QOS_CFG	   0xc81
#define MSR_PQR_ASSOC	   0xc8f
#define MSR_L3_MASKS	   0xc90
#define MSR_MBA_DELAYS	   0xd50
#define MSR_AMD_BANDWIDTHS 0xc0000200
#define MSR_AMD_COUNTERS   0xc0010200 /* a selector and a count for each */
#define AMD_COUNTERS	   6

void msr_map_init(struct cell *cell);
/* Clears, on this CPU, every MSR that a cell can write or that could act on it. */
void msr_wipe(void);
