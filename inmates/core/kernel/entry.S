/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ways in and out of the kernel. The TSS's ring 0 stack is the end of the running thread's
 * registers, so they are saved straight into the thread, and the kernel's stack never holds any.
 */
#include <cloister/inmate/exceptions.h>
#include <cloister/inmate/interrupts.h>
#include <cloister/inmate/x86.h>
#include "entry.h"

#define STUBS_OFFSET 0x100 /* kernel.ld puts them there */
#define STUB_SIZE 16
#define GATE_SIZE 16
#define GATE_OFFSET_MIDDLE 6
#define GATE_KERNEL 0x8e /* a present interrupt gate */
#define GATE_USER 0xee
#define HAVE_ERROR_CODES 0x60227d00 /* #DF, #TS to #PF, #AC, #CP, #VC and #SX */
#define KERNEL_STACK_SIZE 0x2000
#define SMALL_STACK_SIZE 0x200

/* From the vector on, in struct core_registers. */
#define FRAME_RIP 16
#define FRAME_CS 24
#define FRAME_RFLAGS 32
#define FRAME_RSP 40
#define SAVED_SIZE (15 * 8)

.macro save_registers
.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
.endr
.endm

	.section .stubs, "ax"
.set vector, 0
.rept VECTOR_COUNT
	.balign STUB_SIZE
.if vector == EXCEPTION_NMI
	iretq
.elseif vector == EXCEPTION_DB
	jmp debug_entry
.else
.if vector >= EXCEPTION_COUNT
	push $0
.elseif !((HAVE_ERROR_CODES >> vector) & 1)
	push $0
.endif
	push $vector
	jmp trap_entry
.endif
.set vector, vector + 1
.endr

	.text
	.globl kernel_entry
kernel_entry:
	lea stack_top(%rip), %rsp
	call kernel_main

/* Every call of a Linux program comes this way, so it saves nothing. */
reflect_call:
	mov %rsp, reflection + REFLECTION_RSP(%rip)
	mov %r11, reflection + REFLECTION_RFLAGS(%rip)
	mov reflection + REFLECTION_ENTRIES(%rip), %rsp
	incq (%rsp)
	lea reflection(%rip), %rsp
	iretq

	.globl syscall_entry
syscall_entry:
	cmp reflection + REFLECTION_BELOW(%rip), %rax
	jb reflect_call
	mov %rsp, user_rsp(%rip)
	mov task_state + TSS_RSP0(%rip), %rsp
	push $USER_DATA
	push user_rsp(%rip)
	push %r11
	push $USER_CODE
	push %rcx
	push $0
	push $VECTOR_SYSCALL
	save_registers
	lea stack_top(%rip), %rsp
	call kernel_syscall

/*
 * After MOV SS, a single step can trap on the kernel's first instruction, while RSP is still the
 * program's. So #DB has its own stack, and a program's frame is moved from there to its thread.
 */
debug_entry:
	testb $USER_RING, 8(%rsp)
	jnz 1f
	iretq
1:	push %rax
	mov %rsp, %rax
	mov task_state + TSS_RSP0(%rip), %rsp
.irp offset, 40, 32, 24, 16, 8
	push \offset(%rax)
.endr
	mov (%rax), %rax
	push $0
	push $EXCEPTION_DB

trap_entry:
	save_registers
	mov SAVED_SIZE(%rsp), %rdi
	mov SAVED_SIZE + FRAME_CS(%rsp), %rsi
	mov SAVED_SIZE + FRAME_RIP(%rsp), %rdx
	lea stack_top(%rip), %rsp
	push $RFLAGS_FIXED /* a program's DF, and its AC, which would turn SMAP off */
	popfq
	call kernel_trap

	.globl return_to_user
return_to_user:
	mov %rdi, %rsp
.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
	pop %\register
.endr
	cmpq $VECTOR_SYSCALL, (%rsp)
	jne 1f
	mov FRAME_RIP(%rsp), %rcx
	mov FRAME_RFLAGS(%rsp), %r11
	mov FRAME_RSP(%rsp), %rsp
	sysretq
1:	add $FRAME_RIP, %rsp
	iretq

/* Slots differ only in bits 16 to 31 of their addresses, so one store finishes a gate. */
	.globl finish_tables
finish_tables:
	lea kernel_identity(%rip), %rax
	shr $16, %eax
.set vector, 0
.rept VECTOR_COUNT
	mov %ax, trap_table + vector * GATE_SIZE + GATE_OFFSET_MIDDLE(%rip)
.set vector, vector + 1
.endr
	mov $KERNEL_DATA, %eax
	mov %eax, %ss
	mov $TASK_STATE, %eax
	ltr %ax
	pop %rax
	push $KERNEL_CODE
	push %rax
	lretq

	.globl start_cpu_and_halt
start_cpu_and_halt:
	mov %rcx, %rax
	test %r8b, %r8b
	jz 1f
	vmcall
	jmp 2f
1:	vmmcall
2:	test %rax, %rax
	jz 3f
	ret
3:	hlt
	jmp 3b

.macro gate stack, type
	.word STUBS_OFFSET + vector * STUB_SIZE, KERNEL_CODE
	.byte \stack, \type
	.word 0
	.long 0xffffffff, 0
.endm

	.data
	.balign GATE_SIZE
	.globl trap_table
trap_table:
.set vector, 0
.rept VECTOR_COUNT
.if vector == EXCEPTION_NMI
	gate IST_NMI, GATE_KERNEL
.elseif vector == EXCEPTION_DB || vector == EXCEPTION_DF || vector == EXCEPTION_MC
	gate IST_OTHER, GATE_KERNEL
.elseif vector == EXCEPTION_BP
	gate 0, GATE_USER
.else
	gate 0, GATE_KERNEL
.endif
.set vector, vector + 1
.endr

	.bss
user_rsp:
	.skip 8

	.section .stack, "aw", @nobits
	.balign 16
	.globl nmi_stack_top, emergency_stack_top
	.skip KERNEL_STACK_SIZE
stack_top:
	.skip SMALL_STACK_SIZE
nmi_stack_top:
	.skip SMALL_STACK_SIZE
emergency_stack_top:

	.section .note.GNU-stack, "", @progbits
