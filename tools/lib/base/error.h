/* SPDX-License-Identifier: GPL-2.0-only */
/* A function that can fail returns false and leaves one sentence for the user in a struct error.
 * Its callers put the context in front: "web.dts: cpu-list: CPU 3 belongs to ...". */
#ifndef TOOLS_ERROR_H
#define TOOLS_ERROR_H

#include "util.h"

#define ERROR_SIZE 2048

struct error {
	char text[ERROR_SIZE];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *error, const char *context);
/* Prints one line on standard error. Nothing in it can control the terminal. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);

#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

static inline bool fail_in(struct error *error, const char *context)
{
	error_prefix(error, context);
	return false;
}

#endif
