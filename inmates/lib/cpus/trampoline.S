/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes a CPU from its start-up IPI to C. The real-mode part is copied to a page below 1 MiB. */
#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>

	.section .rodata
	.code16
	.globl trampoline, trampoline_end
trampoline:
	lgdtl %cs:gdt_register - trampoline
	mov $(CR0_ET | CR0_PE), %eax
	mov %eax, %cr0
	ljmpl $SELECTOR_CODE32, $protected_mode
gdt_register:
	.word GDT_SIZE - 1
	.long gdt
trampoline_end:

	.text
	.code32
protected_mode:
	mov $long_mode, %esi
	jmp enter_long_mode

	.code64
long_mode:
	mov starting_cpu(%rip), %rdi
	mov CPU_STACK_TOP(%rdi), %rsp
	xor %ebp, %ebp
	call run_started_cpu

	.section .note.GNU-stack, "", @progbits
