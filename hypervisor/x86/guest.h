/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest CPU's state, in a form that belongs to no vendor. */
#pragma once

#include "core/base.h"

/* `attributes` is the descriptor's bits 40-47, followed by its bits 52-55. */
struct segment {
	uint16_t selector, attributes;
	uint32_t limit;
	uint64_t base;
};

#define SEGMENT_CODE 0x9b
#define SEGMENT_DATA 0x93
#define SEGMENT_LDT  0x82
#define SEGMENT_TSS  0x8b
#define SEGMENT_L    BIT(9)
#define SEGMENT_DB   BIT(10)
#define SEGMENT_G    BIT(11)

struct guest_state {
	uint64_t rsp, rip; /* first, for the loader's assembly code */
	uint64_t rflags, dr7, cr0, cr3, cr4, efer, cpl,
		pat; /* RIP to CPL as in struct cloister_registers */
	union {
		struct {
			struct segment es, cs, ss, ds, fs, gs, ldt, tr, gdt, idt;
		};
		struct segment segments[10];
	};
};

#define SEGMENT_INDEX(name)                                                              \
	((offsetof(struct guest_state, name) - offsetof(struct guest_state, segments)) / \
	 sizeof(struct segment))

#define TABLE_REGISTER(instruction)                                             \
	({                                                                      \
		struct table_register value_;                                   \
		__asm__ volatile(#instruction " %0" : "=m"(value_));            \
		(struct segment){ .limit = value_.limit, .base = value_.base }; \
	})

static inline struct segment flat_segment(uint16_t selector, uint16_t attributes)
{
	return (struct segment){ selector, attributes | SEGMENT_G, UINT32_MAX, 0 };
}
