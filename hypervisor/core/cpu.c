// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ownership of CPUs. A request is a field in the target's struct followed by a kick, which no
 * guest can block; so waiting for an answer never depends on a guest.
 */
#include "core/core.h"
#include "iommu/iommu.h"

struct cpu_slot cpus[CLOISTER_MAX_APIC_ID];

void cpu_halt(struct cpu *cpu)
{
	bool was_wanted;

	lock(&cpu->lock);
	was_wanted = cpu->wanted;
	cpu->wanted = false;
	unlock(&cpu->lock);
	if (was_wanted)
		cpu_kick(cpu);
}

bool cpu_launch(struct cpu *cpu, struct cell *cell, const struct cpu_start *start)
{
	bool allowed;

	/* Whoever stops the cell or takes the CPU says so first, and then halts it under this lock.
	 */
	lock(&cpu->lock);
	allowed = !cpu->wanted && LOAD(cell->running) && cpu_owned_by(cell, cpu->apic_id);
	if (allowed) {
		cpu->wanted = true;
		cpu->cell = cell;
		cpu->start = *start;
	}
	unlock(&cpu->lock);
	if (allowed)
		cpu_kick(cpu);
	return allowed;
}

void cpu_raise_nmi(struct cpu *cpu)
{
	STORE(cpu->nmi_wanted, true);
	cpu_kick(cpu);
}

void cpu_await_parked(struct cpu *cpu)
{
	/* Whoever stopped its cell may not have come to this CPU yet. */
	cpu_halt(cpu);
	while (!LOAD(cpu->parked) && !LOAD(cpu->wanted))
		__builtin_ia32_pause();
}

void cpus_flush(struct cell *cell)
{
	/* A CPU flushes whenever it starts, and it clears `parked` first. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for_each_cpu_of(cpu, cell) {
		if (LOAD(cpu->parked) || cpu_flush_if_self(cpu))
			continue;
		STORE(cpu->flush_wanted, true);
		cpu_kick(cpu);
	}
	for_each_cpu_of(cpu, cell)
		while (LOAD(cpu->flush_wanted))
			__builtin_ia32_pause();
}

void cpu_adopt(struct cell *owner, struct cpu *cpu)
{
	cpu->next = owner->first_cpu;
	STORE(owner->first_cpu, cpu);
	owner->cpu_count++;
	STORE(cpus[cpu->apic_id].owner, owner);
}

static void cpu_disown(struct cell *owner, struct cpu *cpu)
{
	struct cpu **link = &owner->first_cpu;

	STORE(cpus[cpu->apic_id].owner, NULL);
	while (*link != cpu)
		link = &(*link)->next;
	STORE(*link, cpu->next);
	owner->cpu_count--;
	cpu_await_parked(cpu);
	/* Another of its CPUs may be half-way through an IPI to this one, or through the list. */
	cpus_flush(owner);
	/* So may a CPU that rings one of its bells. */
	lock(&owner->arch.device_lock);
	unlock(&owner->arch.device_lock);

	memset(&cpu->debug, 0, sizeof(cpu->debug)); /* its next cell may not be sealed */
	for (unsigned int reason = 0; reason < CLOISTER_EXIT_COUNT; reason++)
		owner->past_exits[reason] += EXCHANGE(cpu->exits[reason], 0);
}

result_t cpu_give(struct cell *from, struct cell *to, uint64_t apic_id)
{
	struct cpu *cpu = cpu_owned_by(from, apic_id);

	/* The caller cannot wait for itself to park. */
	if (!cpu || apic_id == machine.boot_cpu || cpu_flush_if_self(cpu))
		return REFUSE(CPU_OWNER, apic_id);

	cpu_disown(from, cpu);
	cpu_adopt(to, cpu);
	interrupts_recheck(apic_id);
	return RESULT_OK;
}
