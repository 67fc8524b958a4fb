/* SPDX-License-Identifier: BSD-2-Clause */
/* What cells and root do with a console, beyond the ring that the hypervisor knows. */
#pragma once

#include <cloister/console.h>

/* Typed on a cell's UART, this asks its program to end. No byte comes twice, and no text has it. */
#define CLOISTER_CONSOLE_TERMINATE "\xff\xf4\xfeTERM\xfd"

/* Writers exclude each other. */
static inline void cloister_console_put(struct cloister_console *console, char byte)
{
	uint64_t written = __atomic_load_n(&console->written, __ATOMIC_RELAXED);

	console->text[written % CLOISTER_CONSOLE_TEXT] = byte;
	__atomic_store_n(&console->written, written + 1, __ATOMIC_RELEASE);
}
