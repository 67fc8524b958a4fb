/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds a struct exception_frame for every exception, and holds exception_try(). */
#include <cloister/inmate/exceptions.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>
#include "stubs.h"

/* #DF, #TS, #NP, #SS, #GP, #PF, #AC, #CP, #VC and #SX push an error code. */
#define WITH_ERROR_CODE (1 << 8 | 0x1f << 10 | 1 << 17 | 1 << 21 | 3 << 29)

	.text
	.balign STUB_SIZE
	.globl exception_stubs
exception_stubs:
	vector = 0
	.rept EXCEPTION_COUNT
	.ifeq (WITH_ERROR_CODE >> vector) & 1
	push $0
	.endif
	push $vector
	jmp exception_entry
	.balign STUB_SIZE
	vector = vector + 1
	.endr

exception_entry:
	.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, %rdi
	call_keeping_fpu exception_dispatch
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
	pop %\register
	.endr
	add $16, %rsp /* the vector and the error code */
	.globl spurious_entry
spurious_entry:
	iretq

	.globl exception_try, exception_landing
exception_try:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	pushfq
	pushq %fs:CPU_RECOVERY
	push %rax /* for alignment */
	mov %rsp, %fs:CPU_RECOVERY
	xchg %rdi, %rsi
	call *%rsi
	mov $EXCEPTION_NONE, %eax
exception_landing:
	pop %rcx
	popq %fs:CPU_RECOVERY
	popfq
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

	.section .note.GNU-stack, "", @progbits
