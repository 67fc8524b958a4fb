/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Start-up. main() runs on the cell's first CPU in 64-bit mode, with SSE usable, all memory mapped
 * one to one and interrupts off. Its return, or exit() on any CPU, stops the whole cell; any
 * status but 0 marks the cell failed.
 */
#ifndef CLOISTER_INMATE_START_H
#define CLOISTER_INMATE_START_H

#define STACK_SIZE 0x10000 /* of each CPU */

/* Offsets in struct cpu. */
#define CPU_RECOVERY  0x08
#define CPU_STACK_TOP 0x10
#define CPU_CANARY    0x28

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdlib.h>
#include <cloister/call.h>
#include <cloister/platform.h>
#include <cloister/inmate/pvh.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct cell {
	const struct pvh_start_info *start_info;
	uint32_t id;
	uint32_t tsc_khz, apic_timer_khz;
	bool vmcall; /* the CPU is Intel's */
};

/* Each CPU's own data, at its FS base. */
struct cpu {
	struct cpu *self;
	uint64_t recovery; /* the stack pointer of the innermost exception_try() */
	void *stack_top;
	void (*entry)(void);
	unsigned int index;
	uint64_t canary; /* where code built with a stack protector, such as libfdt, looks */
};

_Static_assert(offsetof(struct cpu, recovery) == CPU_RECOVERY, "used from assembly");
_Static_assert(offsetof(struct cpu, stack_top) == CPU_STACK_TOP, "used from assembly");
_Static_assert(offsetof(struct cpu, canary) == CPU_CANARY, "fixed by the compiler");

extern struct cell cell;

int main(void);

static inline struct cpu *this_cpu(void)
{
	struct cpu *cpu;

	__asm__("mov %%fs:0, %0" : "=r"(cpu));
	return cpu;
}

/* 0 on the CPU that runs main(). */
static inline unsigned int cpu_index(void)
{
	return this_cpu()->index;
}

static inline struct cloister_result hypercall(uint64_t call, uint64_t argument)
{
	return cloister_hypercall(cell.vmcall, call, argument, 0, 0, 0);
}

#endif
#endif
