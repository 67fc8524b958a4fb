/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * CLOISTER_PROTOCOL_CONTROL: what root's driver asks of a Linux cell's.
 *
 * A resize names all that the cell is to use, not a difference. So one that comes late or twice
 * does no harm, and a cell that falls behind need only carry out the last.
 */
#pragma once

#include <cloister/hypercall.h>
#include <cloister/typed-calls.h>

#define CLOISTER_APIC_WORDS (CLOISTER_MAX_APIC_ID / 64)

/* Sizes are in bytes. */
struct cloister_holdings {
	uint64_t memory;
	unsigned long apic_ids[CLOISTER_APIC_WORDS]; /* a bit for each CPU */
};

/*
 * `resize` answers with what the cell uses once it has done what it could within `patience_ms`.
 * It has released the rest of its memory to the hypervisor by then. `boot_memory` is what its
 * memory map showed.
 */
#define CLOISTER_CONTROL_CALLS(CALL, p)                                                           \
	CALL(p, 1, usage, (), (uint64_t busy_ns, used_memory, block_size;))                       \
	CALL(p, 2, resize, (uint64_t boot_memory, patience_ms; struct cloister_holdings wanted;), \
	     (struct cloister_holdings used;))                                                    \
	CALL(p, 3, power_off, (), ())

CLOISTER_DECLARE_CALLS(cloister_control, CLOISTER_CONTROL_CALLS)
