/* SPDX-License-Identifier: GPL-2.0-only */
/* The virtual machine control block (APM appendix B) and its exit codes (appendix C). */
#pragma once

#include "x86/x86.h"

#define MSR_VM_CR	0xc0010114
#define MSR_VM_HSAVE_PA 0xc0010117
#define MSR_SVM_KEY	0xc0010118
#define MSR_TSC_RATIO	0xc0000104

/* An intercept's bit is its exit code less FIRST_INTERCEPT, counting from `intercepts`. */
enum vmexit {
	VMEXIT_EXCEPTION = 0x40,
	VMEXIT_NMI = 0x61,
	VMEXIT_SMI = 0x62,
	VMEXIT_RDPMC = 0x6f,
	VMEXIT_CPUID = 0x72,
	VMEXIT_RSM = 0x73,
	VMEXIT_IRET = 0x74,
	VMEXIT_INVD = 0x76,
	VMEXIT_INVLPGA = 0x7a,
	VMEXIT_IOIO = 0x7b,
	VMEXIT_MSR = 0x7c,
	VMEXIT_SHUTDOWN = 0x7f,
	VMEXIT_VMRUN = 0x80,
	VMEXIT_VMMCALL = 0x81,
	VMEXIT_VMLOAD = 0x82,
	VMEXIT_VMSAVE = 0x83,
	VMEXIT_STGI = 0x84,
	VMEXIT_CLGI = 0x85,
	VMEXIT_SKINIT = 0x86,
	VMEXIT_WBINVD = 0x89,
	VMEXIT_XSETBV = 0x8d,
	VMEXIT_NPF = 0x400,
};

#define INTERCEPT(code) BIT((code)-0x60)

#define TLB_FLUSH_ALL	 1
#define INTERRUPT_SHADOW BIT(0)
#define NP_ENABLE	 BIT(0)

struct PACKED vmcb {
	uint32_t intercept_cr, intercept_dr, intercept_exceptions;
	uint64_t intercepts;
	uint8_t reserved_014[0x40 - 0x14];
	hpa_t iopm_base, msrpm_base;
	uint64_t tsc_offset;
	uint32_t asid, tlb_control;
	uint64_t virtual_interrupts, interrupt_state;
	uint32_t exit_code, exit_code_high;
	uint64_t exit_info_1, exit_info_2, exit_int_info;
	uint64_t nested_control;
	uint8_t reserved_098[0xa8 - 0x98];
	uint64_t event_injection;
	hpa_t nested_cr3;
	uint64_t virtualisation_extensions;
	uint32_t clean, reserved_0c4;
	uint64_t next_rip;
	uint8_t reserved_0d0[0x400 - 0xd0];

	struct segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
	uint8_t reserved_4a0[0x4cb - 0x4a0];
	uint8_t cpl;
	uint32_t reserved_4cc;
	uint64_t efer;
	uint8_t reserved_4d8[0x548 - 0x4d8];
	uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
	uint8_t reserved_580[0x5d8 - 0x580];
	uint64_t rsp;
	uint8_t reserved_5e0[0x5f8 - 0x5e0];
	uint64_t rax;
	uint8_t reserved_600[0x668 - 0x600];
	uint64_t g_pat;
	uint8_t reserved_670[FRAME_SIZE - 0x670];
} ALIGNED(FRAME_SIZE);

_Static_assert(offsetof(struct vmcb, exit_code) == 0x70, "APM table B-1");
_Static_assert(offsetof(struct vmcb, tlb_control) == 0x5c, "APM table B-1");
_Static_assert(offsetof(struct vmcb, clean) == 0xc0, "APM table B-1");
_Static_assert(offsetof(struct vmcb, rip) == 0x578, "APM table B-2");
_Static_assert(offsetof(struct vmcb, g_pat) == 0x668, "APM table B-2");
_Static_assert(sizeof(struct vmcb) == FRAME_SIZE, "APM appendix B");

#define vmcb (*(struct vmcb *)this_cpu.arch.control)
