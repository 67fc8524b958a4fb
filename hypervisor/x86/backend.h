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

#define PORT_COUNT     0x10000
#define PORT_MAP_SIZE  (3 * FRAME_SIZE) /* an access can run past the last port */
#define MSR_MAP_SIZE   (2 * FRAME_SIZE) /* all ones makes every MSR exit, and zeroes none */
#define MSRS_PER_RANGE 0x2000		/* of that map */

struct backend {
	char name[8];

	/* Returns a clause such as "the CPU lacks SVM", or NULL. */
	const char *(*missing_feature)(void);
	/* Makes the MSRs that it owns exit, in a new map. Returns the format of the cell's tables.
	 */
	const struct paging_format *(*cell_init)(struct cell *cell);
	/* Sets what the cell may do with an MSR without an exit. */
	void (*allow_msr)(struct cell *cell, uint32_t msr, enum msr_access access);
	/* Whether an MSR controls the virtualisation itself, and so is not for guests. May be NULL.
	 */
	bool (*owns_msr)(uint32_t msr);

	void (*enable)(void);
	/* Starts a guest of this_cpu.cell afresh, with its TLB empty. */
	void (*load)(const struct guest_state *state);
	void (*run)(void); /* never returns */
	/* Of the segments, only the bases of ES, CS and DS, and CS's L and DB; and no RSP. */
	void (*read)(struct guest_state *state);
	void (*write)(const struct cloister_registers *from); /* RIP, RFLAGS and DR7 */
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
extern const struct backend svm_backend, vmx_backend;

/* The one that this processor's maker would offer. */
const struct backend *backend_choose(void);
/* For await_nmi(): returns when nmi_count is not 0. It is in entry.S. */
void halt_unless_nmi(void);

/* The calling CPU. Other CPUs cannot use this address; give them this_cpu.self. */
extern struct cpu this_cpu;

#define guest_regs (this_cpu.arch.regs)

/* These two can raise themselves for ever, and the processor takes no NMI meanwhile. */
#define LOOPING_EXCEPTIONS (BIT(EXCEPTION_DB) | BIT(EXCEPTION_AC))
/* Root handles its own machine checks. */
#define EXITING_EXCEPTIONS \
	(LOOPING_EXCEPTIONS | (this_cpu.cell == &root_cell ? 0 : BIT(EXCEPTION_MC)))

/* An event to inject, which both vendors write alike (APM 15.20, SDM 25.8.3). */
#define EVENT_DESCRIPTION    MASK(11, 0)
#define EVENT_TYPE	     MASK(10, 8)
#define EVENT_HAS_ERROR_CODE BIT(11)
#define EVENT_VALID	     BIT(31)
#define NMI_EVENT	     (EVENT_VALID | PLACE(EVENT_NMI, EVENT_TYPE) | EXCEPTION_NMI)

enum event_type {
	EVENT_NMI = 2,
	EVENT_EXCEPTION,
	EVENT_SOFTWARE
};

static inline uint32_t exception_event(enum exception vector, uint64_t cr0)
{
	bool has_code = (vector == EXCEPTION_GP || vector == EXCEPTION_AC) && cr0 & CR0_PE;

	return EVENT_VALID | PLACE(EVENT_EXCEPTION, EVENT_TYPE) | vector |
	       (has_code ? EVENT_HAS_ERROR_CODE : 0);
}

static inline void set_msr_exit(struct cell *cell, uint32_t bit, bool exits)
{
	cell->arch.msr_map[bit / 8] =
		(cell->arch.msr_map[bit / 8] & ~BIT(bit % 8)) | exits << bit % 8;
}
