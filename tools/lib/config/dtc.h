/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a cell file into a flattened device tree. */
#ifndef TOOLS_DTC_H
#define TOOLS_DTC_H

#include "buffer.h"
#include "error.h"

#define MAX_CELL_FILE_SIZE MIB /* as source, and compiled */

/* Compiles the file unless it is compiled already. Errors name the file and, if known, the line. */
bool dtc_load(const char *path, struct buffer *tree, struct error *error);

#endif
