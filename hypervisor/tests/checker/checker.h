/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The invariant checker: each CPU, page and function has one owner, and the nested and IOMMU tables
 * say exactly the same. It is in the host's tests and in the checked image, never in the product.
 */
#pragma once

#include "pci/pci.h"

struct violation {
	const char *rule; /* NULL if all of them hold */
	uint64_t where;	  /* an address, an APIC id, or a cell's or function's id */
};

/* Between management calls, under their lock. Cells may be running. It changes nothing. */
struct violation invariants_check(void);

/* The rest is between the checker's own files. */

/* Keeps the first violation. Returns whether the rule holds. */
bool require(bool holds, const char *rule, uint64_t where);
/* NULL for an address beyond RAM. */
const struct cell *owner_of_page(hpa_t address);
uint64_t count_pins(void);

void check_root_tables(void);
void check_cell_tables(const struct cell *cell);
void check_attachment(const struct function *function);
