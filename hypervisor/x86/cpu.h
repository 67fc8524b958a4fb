/* SPDX-License-Identifier: GPL-2.0-only */
/* The x86 part of struct cpu. Only the CPU itself touches it. */
#pragma once

#include "core/paging.h"
#include "x86/layout.h"

/* In the order in which instructions encode them. */
enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	REGISTER_COUNT = 16
};

#define MAX_OPEN_SINKS 4 /* an instruction's operands, each across a boundary */

struct arch_cpu {
	uint8_t control[FRAME_SIZE] ALIGNED(FRAME_SIZE); /* the back end's, such as a VMCB */
	uint8_t host_save[FRAME_SIZE];			 /* likewise */
	uint64_t regs[REGISTER_COUNT];			 /* the guest's, during an exit */
	hpa_t control_address;
	hpa_t top_table;
	uint32_t nmi_count; /* taken by the hypervisor's handler, and not yet accounted for */
	uint32_t shown_ecx, shown_edx; /* the bits of CPUID leaf 1 that this guest may see */
	uint64_t *frame_windows, *page_window; /* their page-table entries */
	hpa_t open_sinks[MAX_OPEN_SINKS];
	unsigned int open_sink_count;
	uint64_t backend_state[4];
	uint32_t shares_seen;
	uint32_t stuck_apic_errors; /* bits of the ESR that the last reset could not clear */
	bool machine_check_due;	    /* root's, which came while the hypervisor ran */
};

_Static_assert(offsetof(struct arch_cpu, control) == CPU_CONTROL, "layout.h");
_Static_assert(offsetof(struct arch_cpu, regs) == CPU_REGISTER(0), "layout.h");
_Static_assert(offsetof(struct arch_cpu, control_address) == CPU_CONTROL_ADDRESS, "layout.h");
_Static_assert(offsetof(struct arch_cpu, top_table) == CPU_TOP_TABLE, "layout.h");
_Static_assert(offsetof(struct arch_cpu, nmi_count) == CPU_NMI_COUNT, "layout.h");
