/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways into the hypervisor other than an exit: boot, exceptions and NMIs. */
#include "x86/registers.inc"

#define MSR_APIC_BASE	 0x1b
#define APIC_BASE_EXTD	 (1 << 10)
#define APIC_BASE_EN	 (1 << 11)
#define MSR_X2APIC_ID	 0x802
#define MAX_APIC_ID	 4096
#define CPU_SLOT_SHIFT	 4
#define EXCEPTION_GP	 13
#define RETURN_STACK	 64 /* entries, in the largest so far */
#define HAVE_ERROR_CODES 0x60227d00

	.section .header, "a"
	.quad image_size, kept_size, prepare, launch, enter_other

	.text
/* The trampoline's CPUs have no stack, so they find their own tables by APIC id. */
enter_other:
	xor %edi, %edi
launch:
	mov $MSR_APIC_BASE, %ecx
	rdmsr
	or $APIC_BASE_EN, %eax		/* x2APIC mode is only reached through xAPIC mode */
	wrmsr
	or $APIC_BASE_EXTD, %eax
	wrmsr
	mov $MSR_X2APIC_ID, %ecx
	rdmsr
	cmp $MAX_APIC_ID, %eax
	jae 3f
	shl $CPU_SLOT_SHIFT, %eax
	mov cpus(%rax), %rbx
	test %rbx, %rbx
	jz 3f
	test %rdi, %rdi
	jz 1f
	rdtsc				/* no C function has begun yet */
	imul %rax, %rax
	mov %rax, __stack_chk_guard
	call remember_root		/* while the loader's memory is still mapped */
1:	mov CPU_TOP_TABLE(%rbx), %rax
	mov %rax, %cr3
	mov $STACK_TOP, %rsp
	lgdt gdt_register
	mov $HOST_DATA, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	push $HOST_CODE
	push $2f
	lretq
2:	call cpu_main
3:	hlt
	jmp 3b

	.balign 16
	.globl trap_stubs
trap_stubs:
	vector = 0
	.rept 32
	.if !((HAVE_ERROR_CODES >> vector) & 1)
	push $0
	.endif
	push $vector
	jmp trap
	.balign 16
	vector = vector + 1
	.endr

trap:
	cmpq $EXCEPTION_GP, (%rsp)
	jne 1f
	cmpq $may_fault, 16(%rsp)
	jb 1f
	cmpq $faulted, 16(%rsp)
	jae 1f
	add $16, %rsp
	movq $faulted, (%rsp)
	iretq
1:	mov %rsp, %rdi
	call trap_fatal

.globl __stack_chk_fail, __stack_chk_guard
	.comm __stack_chk_guard, 8
__stack_chk_fail:			/* reported as exception 255, at the function's end */
	push $0
	push $255
	jmp 1b

may_fault:
	.globl try_rdmsr
try_rdmsr:
	mov %edi, %ecx
	rdmsr
	mov %eax, (%rsi)
	mov %edx, 4(%rsi)
	mov $1, %eax
	ret

.macro try_write name, instruction
	.globl \name
\name:
	mov %edi, %ecx
	mov %esi, %eax
	mov %rsi, %rdx
	shr $32, %rdx
	\instruction
	mov $1, %eax
	ret
.endm
	try_write try_wrmsr, wrmsr
	try_write try_xsetbv, xsetbv
faulted:
	xor %eax, %eax
	ret

	.globl overwrite_predictions
overwrite_predictions:
	.rept RETURN_STACK
	call 1f
	int3
1:
	.endr
	push $HOST_DATA
	verw (%rsp)
	add $8 * (RETURN_STACK + 1), %rsp
	ret

	.globl nmi_entry, ignore_entry
nmi_entry:
	incl this_cpu + CPU_NMI_COUNT
	cmpq $restartable_start, (%rsp)
	jb ignore_entry
	andq $-RESTARTABLE_SIZE, (%rsp)
ignore_entry:
	iretq

	restartable
	.globl halt_unless_nmi
halt_unless_nmi:
	cmpl $0, this_cpu + CPU_NMI_COUNT
	jne 1f
	hlt
1:	ret

	.section .rodata
	.balign 8
gdt:	/* already marked as accessed, since it is read-only */
	.quad 0, 0x00af9b000000ffff, 0x00cf93000000ffff
gdt_register:
	.word gdt_register - gdt - 1
	.quad gdt
