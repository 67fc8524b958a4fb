/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that differs between AMD's and Intel's virtualisation. A back end runs the guest, and turns
 * each exit into a call of exit.h. Functions without a cell act on the calling CPU's guest.
 */
#pragma once

#include "core/cpu.h"
#include "x86/asm.h"
#include "x86/guest.h"

enum msr_access {
	MSR_EXITS,
	MSR_READ = 1,
	MSR_WRITE = 2,
	MSR_DIRECT = MSR_READ | MSR_WRITE
};

#define PORT_COUNT    0x10000
#define PORT_MAP_SIZE (3 * FRAME_SIZE) /* an access can run past the last port */
#define MSR_MAP_SIZE  (2 * FRAME_SIZE) /* all ones makes every MSR exit, and zeroes none */

struct backend {
	char name[8];
	const struct paging_format *nested_format;

	/* Returns a clause such as "the CPU lacks SVM", or NULL. */
	const char *(*missing_feature)(void);
	/* Makes the MSRs that it owns exit, in a new map. */
	void (*cell_init)(struct cell *cell);
	/* Sets what the cell may do with an MSR without an exit. */
	void (*allow_msr)(struct cell *cell, uint32_t msr, enum msr_access access);
	/* Whether an MSR controls the virtualisation itself, and so does not exist for guests. */
	bool (*owns_msr)(uint32_t msr);

	void (*enable)(void);
	/*
	 * Starts a guest of this_cpu.cell afresh, with its TLB empty. FS and GS are like DS, and TR
	 * and LDTR as after reset; with `keep_segments`, all four stay as they are.
	 */
	void (*load)(const struct guest_state *state, bool keep_segments);
	void (*run)(void); /* never returns */
	void (*read)(struct guest_state *state);
	unsigned int (*cpl)(void); /* that field alone, at a tenth of the cost */
	void (*set_efer)(uint64_t efer);
	void (*set_pat)(uint64_t pat);
	void (*flush)(void);

	/* Completes an instruction that has been emulated. */
	void (*advance)(unsigned int length);
	void (*raise_exception)(enum exception vector); /* with an error code of 0, if any */
	void (*raise_nmi)(void);			/* as soon as the guest can take it */
	/* Lets the guest run one instruction, and then calls exit_stepped(). */
	void (*step)(void);

	/* These two let NMIs in, which add to nmi_count. The second waits for one. */
	void (*admit_events)(void);
	void (*await_nmi)(void);
};

extern const struct backend *backend;
extern const struct backend svm_backend;

/* The calling CPU. Other CPUs cannot use this address; give them this_cpu.self. */
extern struct cpu this_cpu;

#define guest_regs (this_cpu.arch.regs)
