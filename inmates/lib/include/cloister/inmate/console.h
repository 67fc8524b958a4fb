/* SPDX-License-Identifier: BSD-2-Clause */
/* The console. Output causes no exit, and works on any CPU and in any handler. */
#ifndef CLOISTER_INMATE_CONSOLE_H
#define CLOISTER_INMATE_CONSOLE_H

#include <cloister/inmate/text.h>

#define CONSOLE_WHOLE_BYTES 256 /* other CPUs' text never splits a printf() this short */
#define PANIC_STATUS	    255

void console_write(const char *text, size_t size);

/* See vformat() for the conversions. */
int printf(const char *pattern, ...) PRINTF_LIKE(1, 2);
int vprintf(const char *pattern, va_list arguments) PRINTF_LIKE(1, 0);

/* Prints a line, and stops the cell with PANIC_STATUS. */
_Noreturn void panic(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Returns a typed byte, or -1 if none waits. Each call exits. */
int console_poll(void);

#endif
