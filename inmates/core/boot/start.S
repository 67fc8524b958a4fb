/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a CPU that has just been started reaches a kernel: at boot, after a move, and at a recovery
 * point. It uses no stack and writes no memory, so any number of CPUs can be here at once.
 */
#include <cloister/inmate/x86.h>

	.text
	.code32
	.globl start_kernel32
start_kernel32: /* EBX: the slot */
	mov $1f, %esi
	jmp enter_long_mode

	.code64
1:	mov %ebx, %edi
	.globl start_kernel
start_kernel:
	mov %edi, %edi
	xor %eax, %eax /* null selectors keep their bases through a return to ring 3 */
.irp segment, ds, es, fs, gs
	mov %eax, %\segment
.endr
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_NXE, %eax
	wrmsr
	mov start_root, %rax
	mov %rax, %cr3

	imul $LARGE_PAGE_SIZE, %rdi, %rbx
	add start_slots, %rbx
	mov start_entry_offset, %rax
	mov (%rbx, %rax), %eax
	add %rbx, %rax
	mov $1, %esi /* cold */
	jmp *%rax

	.section .rodata
	.balign 8
	.globl init_image
init_image:
	.incbin INIT_IMAGE

	.section .note.GNU-stack, "", @progbits
