/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls with which a cell and root hand the cell's CPUs from one kernel to the next. */
#pragma once

#include "core/cpu.h"

/* A call of the cell that `self`, the calling CPU, runs. It takes no lock that is held for long. */
result_t handover_serve(struct cpu *self, uint64_t call, const uint64_t *arguments);
/* A call of root's, under the management lock. */
result_t handover_manage(struct cell *cell, uint64_t call, const uint64_t *arguments);

/* Takes the CPU's recovery point, if it has one, and has it start afresh there. */
bool cpu_recover(struct cpu *cpu);
