/* SPDX-License-Identifier: GPL-2.0-only */
/* The real-mode code that ends at 1 MiB in a cell, and is entered at f000:fff0. */
#ifndef TOOLS_RESET_VECTOR_H
#define TOOLS_RESET_VECTOR_H

#define RESET_VECTOR_SIZE 0x80
#define RESET_CALL_EXIT	  1

/*
 * With these arguments Linux reboots at once when it panics, always does so through the reset
 * vector, and asks for a warm start only after a panic. linux_reset_vector then exits with
 * PANIC_STATUS, so that the cell fails, where it would otherwise spin or reboot for ever.
 */
#define PANIC_ARGUMENTS "panic=-1 reboot=bios,panic_warm"
#define PANIC_STATUS	0xdead

#ifndef __ASSEMBLER__
extern const char plain_reset_vector[RESET_VECTOR_SIZE], linux_reset_vector[RESET_VECTOR_SIZE];
#endif

#endif
