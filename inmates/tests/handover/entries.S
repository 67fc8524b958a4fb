/* SPDX-License-Identifier: GPL-2.0-only */
/* Flat 32-bit entry points. Each adds one to the word that EBX points at. */

	.text
	.code32
	.globl count_and_halt, count_and_crash
count_and_halt:
	lock incl (%ebx)
1:	hlt
	jmp 1b

count_and_crash:
	lock incl (%ebx)
	ud2

	.section .note.GNU-stack, "", @progbits
