/* SPDX-License-Identifier: GPL-2.0-only */
/* Answers gdb, on standard input and output, about a cell that is held. */
#ifndef TOOLS_GDB_STUB_H
#define TOOLS_GDB_STUB_H

#include "debuggee.h"

/* Returns when gdb detaches or has gone. */
void gdb_serve(struct debuggee *debuggee);

#endif
