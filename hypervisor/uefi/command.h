/* SPDX-License-Identifier: GPL-2.0-only */
/* The line that names the next boot loader: its path, and then its options. */
#pragma once

#include "core/base.h"

#define MAX_COMMAND 4096 /* characters */

struct command {
	uint16_t path[MAX_COMMAND], options[MAX_COMMAND]; /* as UEFI wants them */
};

/*
 * `text` has `count` characters of `width` bytes each. It takes the first line that is not blank
 * or a # comment. Returns what is wrong with it, or NULL.
 */
const char *command_parse(const void *text, size_t count, size_t width, struct command *command);
