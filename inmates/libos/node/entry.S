/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ways between the program and the library OS. A thread's registers lie at the top of its stack
 * as a struct core_registers, which ends in a frame for IRETQ.
 */
#define REGISTERS_CS	 (18 * 8)
#define REGISTERS_RFLAGS (19 * 8)
#define REGISTERS_RSP	 (20 * 8)
#define TRAP_FIELDS	 (2 * 8) /* the vector and the error code */

	.text
/* The kernel reflects SYSCALL here, with the return address in RCX and the flags in R11. */
	.globl system_call_entry
system_call_entry:
	mov %rsp, program_stack(%rip)
	mov node_registers(%rip), %rsp
	mov %r11, REGISTERS_RFLAGS(%rsp)
	lea REGISTERS_CS(%rsp), %rsp
	push %rcx
	sub $TRAP_FIELDS, %rsp
.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
.endr
	mov program_stack(%rip), %rax
	mov %rax, REGISTERS_RSP(%rsp)
	cld
	mov %rsp, %rdi
	call call_serve

/* From here to resume_end nothing is written, so the supervisor can start it over at any point. */
	.globl node_resume_program, resume_start, resume_end
node_resume_program:
resume_start:
	mov node_registers(%rip), %rsp
	cmpb $0, node_attention(%rip)
	jne 1f
.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
	pop %\register
.endr
	add $TRAP_FIELDS, %rsp
	iretq
resume_end:
1:	call thread_attend
	jmp node_resume_program

/* The supervisor sends the runner here, with signal_fault()'s arguments. */
	.globl fault_entry
fault_entry:
	mov node_registers(%rip), %rsp
	call signal_fault
	jmp node_resume_program

	.globl node_switch_stacks
node_switch_stacks:
.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
.endr
	mov %rsp, (%rdi)
	mov %rsi, %rsp
.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
.endr
	ret

	.bss
	.balign 8
program_stack:
	.skip 8

	.section .note.GNU-stack, "", @progbits
