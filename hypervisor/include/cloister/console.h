/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cell's console output. The ring is root's memory, granted to the cell, so writing it costs no
 * exit; the emulated UART appends to the same ring. A writer never waits: new text replaces the
 * oldest. The cell can scribble on all of it, so a reader trusts none of it.
 */
#pragma once

#include <cloister/types.h>

#define CLOISTER_CONSOLE_SIZE 0x20000
#define CLOISTER_CONSOLE_TEXT (CLOISTER_CONSOLE_SIZE - 64)

/* Typed on a cell's UART, this asks its program to end. No byte comes twice, and no text has it. */
#define CLOISTER_CONSOLE_TERMINATE "\xff\xf4\xfeTERM\xfd"

struct cloister_console {
	uint64_t written; /* bytes ever written; byte n is text[n % CLOISTER_CONSOLE_TEXT] */
	uint8_t reserved[56];
	char text[CLOISTER_CONSOLE_TEXT];
};

_Static_assert(sizeof(struct cloister_console) == CLOISTER_CONSOLE_SIZE, "whole frames");

/* Writers exclude each other. */
static inline void cloister_console_put(struct cloister_console *console, char byte)
{
	uint64_t written = __atomic_load_n(&console->written, __ATOMIC_RELAXED);

	console->text[written % CLOISTER_CONSOLE_TEXT] = byte;
	__atomic_store_n(&console->written, written + 1, __ATOMIC_RELEASE);
}
