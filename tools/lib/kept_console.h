/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's console as cloisterd has kept it, which reaches further back than its ring. */
#ifndef TOOLS_KEPT_CONSOLE_H
#define TOOLS_KEPT_CONSOLE_H

#include "buffer.h"

#define KEPT_FILE_SIZE (2 * MIB) /* of each of two */

/* `folder` ends with a slash. `position` is where the bytes stand in all that the cell wrote. */
void kept_console_add(const char *folder, uint64_t position, const struct buffer *bytes);
/* The position after the last byte kept. It cuts off what a writer that died left unfinished. */
uint64_t kept_console_resume(const char *folder);
/* Appends what is kept from `start` up to `end`. There may be gaps in it. */
void kept_console_read(const char *folder, uint64_t start, uint64_t end, struct buffer *bytes);

#endif
