/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interrupt remapping. A guest writes the message that it would write with no IOMMU; that becomes
 * an entry in the table, which is valid only while the CPU that it names is the guest's own.
 */
#pragma once

#include "iommu/iommu.h"

void interrupts_init(void);

/*
 * Under the management lock. Finds a run with room for `count`, or the longest that the IOMMU
 * takes. `aliased` says that other sources of root's may have the same id.
 */
bool interrupts_open(struct interrupts *run, unsigned int count, bool aliased);
void interrupts_close(struct interrupts *run);
/* Under the management lock. Forgets every route. */
void interrupts_give(struct interrupts *run, struct cell *owner);
/* Under the management lock, when a CPU has changed owner. */
void interrupts_recheck(uint32_t apic_id);

/* Returns what the source must send instead. */
struct message interrupts_route(struct interrupts *run, unsigned int index, struct message wanted);
struct message interrupts_wanted(const struct interrupts *run, unsigned int index);
