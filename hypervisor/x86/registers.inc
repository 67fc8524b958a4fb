/* SPDX-License-Identifier: GPL-2.0-only */
/* For the back ends' assembly code: the guest's registers, to and from guest_regs. */
#include "x86/layout.h"

.macro save name, number
	mov %\name, this_cpu + CPU_REGISTER(\number)
.endm
.macro restore name, number
	mov this_cpu + CPU_REGISTER(\number), %\name
.endm

/* With RAX, these two sets are RBX and all that a C function may change. */
.macro fast_registers action
	.irp pair, "rcx, 1", "rdx, 2", "rbx, 3", "rsi, 6", "rdi, 7"
	\action \pair
	.endr
.endm

.macro scratch_registers action
	.irp pair, "r8, 8", "r9, 9", "r10, 10", "r11, 11"
	\action \pair
	.endr
.endm

.macro other_registers action
	.irp pair, "rbp, 5", "r12, 12", "r13, 13", "r14, 14", "r15, 15"
	\action \pair
	.endr
.endm

/* Begins a block, of RESTARTABLE_SIZE at most, that starts again if an NMI comes inside it. */
.macro restartable
	.section .restartable, "ax"
	.balign RESTARTABLE_SIZE
.endm
