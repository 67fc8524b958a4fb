/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a held cell up to its next breakpoint or step, and reaches its memory as a CPU sees it. */
#ifndef TOOLS_DEBUGGEE_H
#define TOOLS_DEBUGGEE_H

#include "held_cell.h"

#define BREAKPOINTS 4 /* the CPU's debug registers */

/* DR7's R/W field. */
enum trigger {
	TRIGGER_EXECUTE = 0,
	TRIGGER_WRITE = 1,
	TRIGGER_ACCESS = 3,
};

struct breakpoint {
	uint64_t address;
	enum trigger trigger;
	uint8_t length; /* 0 while the register is free */
	char label;	/* the debugger's own */
};

struct debuggee {
	struct held_cell cell;
	struct breakpoint breakpoints[BREAKPOINTS];
	uint8_t unreported[CLOISTER_MAX_APIC_ID]; /* for each CPU, a bit for each that it has hit */
	size_t last_told;
};

struct halt {
	enum {
		HALT_INTERRUPTED,
		HALT_TRAPPED,
		HALT_FAILED,
		HALT_ENDED,
	} kind;
	size_t cpu;			     /* an index */
	const struct breakpoint *breakpoint; /* or NULL */
};

/* It fails if all registers are taken, or if no register can watch that range. */
bool debuggee_insert(struct debuggee *debuggee, struct breakpoint breakpoint);
void debuggee_remove(struct debuggee *debuggee, struct breakpoint breakpoint);
/* What a debugger shows for that CPU: for one that failed, the registers of its crash. */
struct cloister_registers *debuggee_registers(struct debuggee *debuggee, size_t cpu);
/* Takes a code of held_copy(), and returns how many bytes were mapped. */
size_t debuggee_copy(struct debuggee *debuggee, unsigned long code, size_t cpu, uint64_t address,
		     uint8_t *bytes, size_t size);
/*
 * Lets each CPU go at the pace that the caller has set, until there is something to report or
 * `interrupts` agrees, which is asked whenever `input` is readable. Then all are held again.
 */
struct halt debuggee_run(struct debuggee *debuggee, int input, bool (*interrupts)(void *context),
			 void *context);
/* Lets all go on, with whatever registers the debugger has set. */
bool debuggee_leave(struct debuggee *debuggee);

#endif
