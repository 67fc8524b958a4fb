/* SPDX-License-Identifier: GPL-2.0-only */
/* The fake machine as the fuzzers of hypercalls and of PCI accesses use it. */
#pragma once

#include "fuzz.h"
#include "pci/pci.h"
#include "tests/fake_machine.h"

/* fuzzed_machine.c */

#define OPEN_CELL   1 /* with pages 1 and 2, and APIC id 2 */
#define SEALED_CELL 2 /* with page 4, and APIC id 4 */

/* In an input's first byte, above the kind of IOMMU: a cell, or root, has few frames for tables. */
#define SHAPE_CRAMPED BIT(7)
#define SHAPE_ROOT    BIT(6)
#define SHAPE_FRAMES  MASK(5, 1) /* in pairs */

extern const uint32_t fuzzed_functions[7];

/* Boots with each IOMMU, makes those two cells, enables a VF and calls `prepare`, if any. */
void machine_set_up(void (*prepare)(void));
/* Goes back to that, with the IOMMU that the input names. */
void machine_reset(void);
/* After each step: checks all that must hold, and lets the running cells write secrets. */
void machine_check(void);
/* Changes with any owner, and with any cell's state. */
uint64_t machine_digest(void);
struct cell *function_owner(uint32_t id);
void root_writes_config(uint32_t id, struct access write);

/* fuzzed_calls.c */

/* Makes the hypercall that the input describes, from root or from a cell. */
void call_from_input(void);
/* Each argument is the number of one of its plausible values. */
#define SEED_CALL(name, ...) SEED(call_index(CLOISTER_CALL_##name), __VA_ARGS__)
uint8_t call_index(enum cloister_call call);
