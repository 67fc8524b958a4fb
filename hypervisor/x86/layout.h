/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hypervisor's virtual addresses, for C, assembly and the linker script. Each CPU has its own
 * top-level tables, so its stack and its struct cpu are at the same address as every other's, and
 * an exit needs no register to find them.
 */
#pragma once

#define IMAGE_BASE    0xffffffff80000000
#define LOCAL_BASE    0xffffffffc0000000
#define STACK_SIZE    0x3000
#define STACK_BASE    (LOCAL_BASE + 0x1000) /* with nothing mapped on either side */
#define STACK_TOP     (STACK_BASE + STACK_SIZE)
#define THIS_CPU      (STACK_TOP + 0x1000)
#define FRAME_WINDOWS (LOCAL_BASE + 0x100000)
#define PAGE_WINDOW   (LOCAL_BASE + 0x200000)

#define HOST_CODE 0x08
#define HOST_DATA 0x10

#define RESTARTABLE_SIZE 128 /* see registers.inc */
#define NMI_IN_HOST	 1   /* an outcome of vmx/run.S; 0 is an exit */

/* Offsets in struct arch_cpu. */
#define CPU_CONTROL	    0
#define CPU_REGISTER(n)	    (0x2000 + 8 * (n))
#define CPU_CONTROL_ADDRESS 0x2080
#define CPU_TOP_TABLE	    0x2088
#define CPU_NMI_COUNT	    0x2090
