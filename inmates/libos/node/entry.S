/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ways between the program and the library OS. A thread's registers lie at the top of its stack
 * as a struct core_registers, which ends in a frame for IRETQ.
 */
#define SAVED(index)   ((index) * 8)(%rsp)
#define R11	       SAVED(4)
#define R10	       SAVED(5)
#define R9	       SAVED(6)
#define R8	       SAVED(7)
#define RDI	       SAVED(9)
#define RSI	       SAVED(10)
#define RDX	       SAVED(11)
#define RCX	       SAVED(12)
#define RAX	       SAVED(14)
#define RSP	       SAVED(20)
#define SS	       SAVED(21)
#define TRAP_FIELDS    (2 * 8) /* the vector and the error code */
#define VECTOR_IN_CALL 0x200   /* as in node.h */
#define CALL_LIMIT     512     /* as in calls.c */

	.text
/*
 * The kernel reflects SYSCALL here, with the return address in RCX and the flags in R11. All the
 * registers are saved, since a bad pointer may abandon the call anywhere.
 */
	.globl system_call_entry
system_call_entry:
	mov %rsp, program_stack(%rip)
	mov node_registers(%rip), %rsp
	lea SS, %rsp
	push program_stack(%rip)
	push %r11
	lea -8(%rsp), %rsp /* CS stays */
	push %rcx
	push %rax
	push $VECTOR_IN_CALL
.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
.endr
	cld
	mov %r10, %rcx
	lea call_table(%rip), %r11
	cmp $CALL_LIMIT, %rax
	jae 2f
	call *(%r11, %rax, 8)
3:	mov %rax, RAX

/*
 * From here to resume_end no saved register is written, so the supervisor can start it over, from
 * node_resume_program, at any point. A call that changes other registers than RAX asks for attention.
 */
	.globl node_resume_program, resume_start, resume_end
resume_start:
	cmpb $0, node_attention(%rip)
	jne node_resume_program
	mov R11, %r11
	mov R10, %r10
	mov R9, %r9
	mov R8, %r8
	mov RDI, %rdi
	mov RSI, %rsi
	mov RDX, %rdx
	mov RCX, %rcx
	push %r11
	popfq
	mov RSP, %rsp
	jmp *%rcx

node_resume_program:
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

2:	call call_refuse
	jmp 3b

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
