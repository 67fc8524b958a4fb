/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls an interrupt's handler, saving only what a C function may change, and sends the EOI. */
#include <cloister/inmate/apic.h>
#include <cloister/inmate/interrupts.h>
#include <cloister/inmate/x86.h>
#include "stubs.h"

	.text
	.balign STUB_SIZE
	.globl interrupt_stubs
interrupt_stubs:
	vector = FIRST_INTERRUPT_VECTOR
	.rept VECTOR_COUNT - FIRST_INTERRUPT_VECTOR
	push %rdi
	mov $vector, %edi
	jmp interrupt_entry
	.balign STUB_SIZE
	vector = vector + 1
	.endr

interrupt_entry:
	.irp register, rax, rcx, rdx, rsi, r8, r9, r10, r11
	push %\register
	.endr
	call_keeping_fpu "*interrupt_handlers(, %rdi, 8)"
	mov $APIC_EOI, %ecx
	xor %eax, %eax
	xor %edx, %edx
	wrmsr
	.irp register, r11, r10, r9, r8, rsi, rdx, rcx, rax, rdi
	pop %\register
	.endr
	iretq

	.section .note.GNU-stack, "", @progbits
