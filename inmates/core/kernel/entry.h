/* SPDX-License-Identifier: GPL-2.0-only */
/* What entry.S and the C code agree on. */
#ifndef CORE_ENTRY_H
#define CORE_ENTRY_H

/* SYSCALL and SYSRET fix this order. */
#define KERNEL_CODE 0x08
#define KERNEL_DATA 0x10
#define USER_DATA   0x1b
#define USER_CODE   0x23
#define TASK_STATE  0x28
#define USER_RING   3

#define VECTOR_SYSCALL 0x100 /* in a thread's registers: it can go back by SYSRET */
#define VECTOR_NONE    0x101
#define EXCEPTION_MC   18

/* In struct reflection. */
#define REFLECTION_RFLAGS  16
#define REFLECTION_RSP	   24
#define REFLECTION_BELOW   40
#define REFLECTION_ENTRIES 48

#define TSS_RSP0  4
#define IST_NMI	  1
#define IST_OTHER 2

#ifndef __ASSEMBLER__

#include <cloister/core/abi.h>

extern char trap_table[], nmi_stack_top[], emergency_stack_top[];

void syscall_entry(void);
/* Points the IDT's gates at this slot, and reloads the segments from the GDT. */
void finish_tables(void);
_Noreturn void return_to_user(const struct core_registers *registers);
/* CLOISTER_CALL_START_CPU, and then halts without touching the stack. Returns if refused. */
void start_cpu_and_halt(uint64_t cpu, uint64_t eip, uint64_t ebx, uint64_t call, bool vmcall);

__attribute__((used)) _Noreturn void kernel_syscall(void);
__attribute__((used)) _Noreturn void kernel_trap(uint64_t vector, uint64_t cs, uint64_t rip);

#endif
#endif
