/* SPDX-License-Identifier: GPL-2.0-only */
/* The loop that runs a guest. RSP is in the VMCS, and the vector registers stay the guest's. */
#include "x86/registers.inc"

#define ENTRY_REFUSED (NMI_IN_HOST + 1)

	.text
	.globl vmx_run, vmx_exit
vmx_exit:
	save rax, 0
	fast_registers save
	call vmx_fast_exit
	test %al, %al
	jnz resume
	xor %edi, %edi
slow:	scratch_registers save
	other_registers save
	call vmx_slow_exit
vmx_run:
	scratch_registers restore
	other_registers restore
	jmp resume

/* Nothing holds NMIs back, and one that the hypervisor has taken would cause no exit. */
	restartable
resume:	fast_registers restore
	restore rax, 0
	cmpl $0, this_cpu + CPU_NMI_COUNT
	jne 1f
	vmresume
	vmlaunch		/* which is the right one the first time */
	mov $ENTRY_REFUSED, %edi
	jmp slow
1:	mov $NMI_IN_HOST, %edi
	jmp slow
	.org resume + RESTARTABLE_SIZE
