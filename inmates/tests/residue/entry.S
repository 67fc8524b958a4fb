/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves the registers that start-up changes, before it does. The order is struct entry_state's. */
#include <cloister/inmate/x86.h>

.macro save register, size
	mov %\register, entry_state + offset
	offset = offset + \size
.endm

	offset = 0
	.text
	.code32
	.globl pvh_entry
pvh_entry:
	.irp register, eax, ecx, edx, edi, ebp, esp
	save \register, 4
	.endr
	.irp control, cr0, cr2, cr3, cr4
	mov %\control, %eax
	save eax, 4
	.endr
	.irp msr, MSR_EFER, MSR_FS_BASE
	mov $\msr, %ecx
	rdmsr
	save eax, 4
	save edx, 4
	.endr
	jmp start32

	.code64
	.globl long_mode_entry
long_mode_entry:
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15
	save \register, 8
	.endr
	fxsave64 entry_fpu
	jmp start64

	.data
	.globl entry_state
	.balign 8
entry_state:
	.skip offset

	.section .note.GNU-stack, "", @progbits
