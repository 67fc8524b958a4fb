/* SPDX-License-Identifier: GPL-2.0-only */
/* The loader's assembly code, and the resident image that it carries. */

#define CR0_PE_PG    0x80000001
#define CR4_PAE	     (1 << 5)
#define MSR_EFER     0xc0000080
#define EFER_LME_NXE ((1 << 8) | (1 << 11))
#define CODE	     8
#define AT(label)    (label - trampoline)

	.text
/* Completes the state so that the guest starts by returning from this call. */
	.globl continue_as_guest
continue_as_guest:
	.irp register, rbx, rbp, r12, r13, r14, r15, rax
	push %\register
	.endr
	lea 1f(%rip), %rax
	mov %rsp, (%rdi)
	mov %rax, 8(%rdi)
	jmp *%rsi
1:	.irp register, rax, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

	.data
/* From a SIPI straight to long mode. It is copied to a frame below 1 MiB, and runs wherever that is. */
	.globl trampoline, trampoline_end
	.hidden trampoline, trampoline_end, core_image, core_image_end
	.balign 8
	.code16
trampoline:
	jmp 1f
	.balign 8
top_table:
	.quad 0
entry:
	.quad 0
gdt:
	.quad 0, 0x00af9b000000ffff
gdt_register:
	.word gdt_register - gdt - 1
	.long 0
far_target:
	.long 0
	.word CODE

1:	mov %cs, %ebx
	mov %bx, %ds
	shl $4, %ebx
	lea AT(gdt)(%ebx), %eax
	mov %eax, AT(gdt_register) + 2
	lea AT(long_mode)(%ebx), %eax
	mov %eax, AT(far_target)
	lgdtl AT(gdt_register)

	mov $CR4_PAE, %eax
	mov %eax, %cr4
	mov AT(top_table), %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LME_NXE, %eax
	wrmsr
	mov $CR0_PE_PG, %eax
	mov %eax, %cr0
	ljmpl *AT(far_target)

	.code64
long_mode:
	jmp *entry(%rip)
trampoline_end:

	.globl core_image, core_image_end
	.balign 8
core_image:
	.incbin CORE_IMAGE
core_image_end:
