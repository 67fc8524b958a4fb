/* SPDX-License-Identifier: GPL-2.0-only */
/* Data for the tool, and code for a cell: Linux without EFI reboots by jumping to f000:fff0. */
#include "reset_vector.h"

#define ENTRY_FROM_END		16
#define BIOS_RESET_FLAG		0x472
#define BIOS_WARM_START		0x1234
#define VENDOR_AMD_EBX		0x68747541	/* "Auth" */
#define VENDOR_HYGON_EBX	0x6f677948	/* "Hygo" */

.macro exit_if_panicked
	xor	%eax, %eax
	mov	%ax, %ds
	cmpw	$BIOS_WARM_START, BIOS_RESET_FLAG
	jne	3f
	cpuid
	mov	$RESET_CALL_EXIT, %eax
	mov	$PANIC_STATUS, %edi
	cmp	$VENDOR_AMD_EBX, %ebx
	je	2f
	cmp	$VENDOR_HYGON_EBX, %ebx
	je	2f
	vmcall
2:	vmmcall
3:
.endm

.macro reset_vector name, first_step
	.globl	\name
\name:
0:	\first_step
	mov	$CLOISTER_RESET_PORT, %dx
	mov	$CLOISTER_RESET_VALUE, %al
	out	%al, %dx
1:	hlt
	jmp	1b
	.org	\name + RESET_VECTOR_SIZE - ENTRY_FROM_END
	jmp	0b
	.org	\name + RESET_VECTOR_SIZE
.endm

	.section .rodata
	.code16
	reset_vector plain_reset_vector
	reset_vector linux_reset_vector, exit_if_panicked

	.section .note.GNU-stack, "", @progbits
