/* SPDX-License-Identifier: GPL-2.0-only */
/* What the inspecting and the littering half of the residue inmate share. */
#ifndef TESTS_RESIDUE_H
#define TESTS_RESIDUE_H

#include "../common/testing.h"

#define LITTER	    0x00005a5a5a5a5000 /* canonical and page-aligned, so most registers take it */
#define LITTER_BYTE 0x5a

#define CPUID_XSAVE	0xd
#define XSAVE_AREA_SIZE 0x4000

struct __attribute__((aligned(64))) xsave_area {
	uint16_t fcw, fsw;
	uint8_t ftw, reserved;
	uint16_t fop;
	uint64_t fip, fdp;
	uint32_t mxcsr, mxcsr_mask;
	uint8_t x87[128], xmm[256], unused[96];
	uint64_t components, header[7];
	uint8_t extended[XSAVE_AREA_SIZE - 576];
};

_Static_assert(offsetof(struct xsave_area, components) == FXSAVE_SIZE, "the XSAVE header");

/* Turns on every state component that the CPU has, and saves them all into a cleared area. */
void save_all_components(struct xsave_area *area);

/* Each prints a line that starts with "found" for whatever is not as on a fresh machine. */
void inspect_entry_state(void);
void inspect_memory(void);
void inspect_cpu(void);

void litter_memory(void);
void litter_cpu(void);

/* Leaves an NMI in service and one pending, and stays in its handler. Calls `last` from there. */
_Noreturn void litter_and_hang(void (*last)(void));

#endif
