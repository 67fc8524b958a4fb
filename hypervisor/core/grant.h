/* SPDX-License-Identifier: GPL-2.0-only */
/* Grants: frames that root keeps, and lets a cell use. The caller holds the management lock. */
#pragma once

#include "core/cell.h"

result_t grant_add(struct cell *cell, const struct cloister_grant *grant);
result_t grant_revoke(struct cell *cell, gpa_t address);
/* Those to the function in a slot; with 0, those to the cell's CPUs. */
void grants_revoke_all(struct cell *cell, unsigned int slot);
