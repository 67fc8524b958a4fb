/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell whose CPUs root holds, until the device is closed. */
#ifndef TOOLS_HELD_CELL_H
#define TOOLS_HELD_CELL_H

#include "control.h"

/* The order of struct cloister_registers. */
enum general_register {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

struct held_cell {
	struct control *control;
	const char *name;
	struct cloister_status_request status;
	struct cloister_held_cpu *cpus;
	size_t count;
	size_t culprit; /* the index of the CPU that failed, or else 0 */
	/* As they were at its crash, if it has run on since to say so. */
	bool has_crash_registers;
	struct cloister_registers at_crash;
};

/* Set `control` and `name`, and the rest to zeroes. It can be called again after a resume. */
bool held_hold(struct held_cell *cell, struct error *error);
/* Each CPU goes on at its pace, with its registers. */
bool held_resume(struct held_cell *cell, struct error *error);
/* CLOISTER_DEBUG_READ or CLOISTER_DEBUG_WRITE. */
bool held_copy(struct held_cell *cell, unsigned long code, gpa_t address, void *bytes, size_t size,
	       struct error *error);
void held_free(struct held_cell *cell);

#endif
