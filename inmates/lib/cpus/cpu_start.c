// SPDX-License-Identifier: BSD-2-Clause
/* Starts CPUs, one at a time. INIT and SIPI are emulated, so they need no delay and no repeat. */
#include <cloister/inmate.h>
#include "../start/internal.h"

/* Shared with trampoline.S. */
extern const char trampoline[], trampoline_end[];
struct cpu *volatile starting_cpu;
_Noreturn void run_started_cpu(struct cpu *cpu);

static struct table_register idtr;

void run_started_cpu(struct cpu *cpu)
{
	cpu_init(cpu);
	__asm__ volatile("lidt %0" : : "m"(idtr) : "memory");
	starting_cpu = NULL;
	cpu->entry();
	interrupts_enable();
	idle();
}

/* Returns the SIPI's vector. */
static uint32_t place_trampoline(void)
{
	gpa_t page = memory_find_free(PAGE_SIZE, PAGE_SIZE);

	if (page >= LOW_MEMORY_END)
		panic("no page below 1 MiB is free to start a CPU from");
	memcpy(physical(page), trampoline, (uintptr_t)trampoline_end - (uintptr_t)trampoline);
	return (uint32_t)(page / PAGE_SIZE);
}

/* A CPU that is started again keeps its stack, with its struct cpu on top. */
static struct cpu *cpu_data(unsigned int index)
{
	static struct cpu *cpus[CLOISTER_MAX_APIC_ID];

	if (!cpus[index]) {
		char *stack = pages_take(STACK_SIZE / PAGE_SIZE);

		if (!stack)
			panic("no memory is left for the stack of CPU %u", index);
		cpus[index] = (struct cpu *)(stack + STACK_SIZE) - 1;
		*cpus[index] = (struct cpu){ .index = index, .stack_top = cpus[index] };
	}
	return cpus[index];
}

_Static_assert(sizeof(struct cpu) % 16 == 0, "the stack below it stays aligned");

void cpu_start(unsigned int index, void (*entry)(void))
{
	static struct spinlock lock;
	uint32_t target = cpu_apic_id(index);

	if (index == cpu_index())
		panic("CPU %u cannot start itself", index);
	spin_lock(&lock);
	apic_send(target, ICR_INIT | ICR_ASSERT);
	__asm__ volatile("sidt %0" : "=m"(idtr));
	starting_cpu = cpu_data(index);
	starting_cpu->entry = entry;
	apic_send(target, ICR_STARTUP | ICR_ASSERT | place_trampoline());
	while (starting_cpu)
		cpu_relax();
	spin_unlock(&lock);
}
