/* SPDX-License-Identifier: BSD-2-Clause */
	.section .rodata
	.globl vdso_start, vdso_end
vdso_start:
	.incbin "vdso.so"
vdso_end:

	.section .note.GNU-stack, "", @progbits
