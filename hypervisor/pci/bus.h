/* SPDX-License-Identifier: GPL-2.0-only */
/* PCI as guests see it. A cell has a bus of its own; root has the real ones, and its writes exit.
 */
#pragma once

#include "core/cell.h"

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORTS	 ((struct range){ 0xcfc, 0xd00 })

/* What the address port holds. */
#define PCI_ADDRESS_REGISTER  MASK(7, 2)
#define PCI_ADDRESS_REQUESTER MASK(23, 8)
#define PCI_ADDRESS_EXTENDED  MASK(27, 24) /* AMD's */
#define PCI_ADDRESS_ENABLED   BIT(31)

/* On one of the cell's CPUs. Its functions do not change while it runs. */
void cell_bus_port(struct cell *cell, struct access *access);
bool cell_bus_claims(const struct cell *cell, gpa_t address);
void cell_bus_access(struct cell *cell, struct access *access);

/* Under the management lock. */
void root_bus_init(void);
void root_bus_port(struct cell *cell, struct access *access);
bool root_bus_claims(hpa_t address);
void root_bus_access(struct cell *cell, struct access *access);

/* Whether a write of root's to a function's register would take something from a cell. */
bool guard_forbids(uint32_t id, const struct access *write);
