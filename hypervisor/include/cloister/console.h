/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cell's console output. The ring is root's memory, granted to the cell, so writing it costs no
 * exit; the emulated UART appends to the same ring. A writer never waits: new text replaces the
 * oldest. The cell can scribble on all of it, so a reader trusts none of it.
 */
#pragma once

#include <cloister/types.h>

#define CLOISTER_CONSOLE_SIZE 0x20000
#define CLOISTER_CONSOLE_TEXT (CLOISTER_CONSOLE_SIZE - 512)

struct cloister_console {
	uint64_t written;    /* bytes ever written; byte n is text[n % CLOISTER_CONSOLE_TEXT] */
	uint8_t vitals[504]; /* between the cell and root: see <cloister/vitals.h> */
	char text[CLOISTER_CONSOLE_TEXT];
};

_Static_assert(sizeof(struct cloister_console) == CLOISTER_CONSOLE_SIZE, "whole frames");
