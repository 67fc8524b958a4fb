/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The loop that runs a guest. RAX and RSP are in the VMCB. The hypervisor leaves FS, GS, TR and the
 * vector registers alone, so they stay the guest's and an exit need not switch them.
 */
#include "x86/registers.inc"

#define VMCB_TLB_CONTROL (this_cpu + CPU_CONTROL + 0x5c)
#define VMCB_CLEAN	 (this_cpu + CPU_CONTROL + 0xc0)
#define CLEAN_ALL	 0xfff

	.text
	.globl svm_run
svm_run:
	other_registers restore
1:	fast_registers restore
	scratch_registers restore
	mov this_cpu + CPU_CONTROL_ADDRESS, %rax
	vmrun %rax
	fast_registers save
	scratch_registers save
	movl $0, VMCB_TLB_CONTROL
	movl $CLEAN_ALL, VMCB_CLEAN
	call svm_fast_exit
	test %al, %al
	jnz 1b
	other_registers save
	call svm_slow_exit
	jmp svm_run

	.globl svm_admit_events, svm_await_nmi, svm_load_hidden
svm_await_nmi:
	stgi
	call halt_unless_nmi
	clgi
	ret

/* The jump ends a translated block, which is where an emulator looks for events. */
svm_admit_events:
	stgi
	jmp svm_block_events
	.globl svm_block_events
svm_block_events:
	clgi
	ret

svm_load_hidden:
	mov this_cpu + CPU_CONTROL_ADDRESS, %rax
	vmload %rax
	ret
