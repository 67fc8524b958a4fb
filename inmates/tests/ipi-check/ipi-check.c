// SPDX-License-Identifier: GPL-2.0-only
/* From every CPU, sends interrupts and NMIs in each form, and checks exactly who gets them. */
#include "../common/testing.h"

enum {
	VECTOR = 0x40,
	MAX_CPUS = 32,
	CLUSTER_SHIFT = 16
};

static volatile unsigned int received[MAX_CPUS];
static unsigned int expected[MAX_CPUS];
static uint32_t logical_ids[MAX_CPUS];

static void on_interrupt(unsigned int vector)
{
	(void)vector;
	received[cpu_index()]++;
}

static void on_nmi(struct exception_frame *frame)
{
	(void)frame;
	received[cpu_index()]++;
}

static bool all_arrived(void)
{
	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
		if (received[cpu] < expected[cpu])
			return false;
	return true;
}

/* `receivers` has a bit for each CPU's index. One too many shows here or in a later call. */
static void check_send(uint32_t destination, uint32_t command, uint64_t receivers)
{
	uint64_t end = read_tsc() + ns_to_cycles(PATIENCE_NS);

	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
		expected[cpu] += receivers >> cpu & 1;
	apic_send(destination, command);
	while (!all_arrived() && read_tsc() < end)
		cpu_relax();
	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
		if (received[cpu] != expected[cpu])
			panic("after CPU %u sent %#x to %#x, CPU %u has had %u, not %u",
			      cpu_index(), command, destination, cpu, received[cpu], expected[cpu]);
}

static uint64_t cpus_in_cluster(uint32_t cluster)
{
	uint64_t cpus = 0;

	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
		if (logical_ids[cpu] >> CLUSTER_SHIFT == cluster)
			cpus |= 1ULL << cpu;
	return cpus;
}

static void check_forms(uint32_t command)
{
	uint64_t all = (1ULL << cpu_count()) - 1, self = 1ULL << cpu_index();

	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++) {
		uint32_t cluster = logical_ids[cpu] >> CLUSTER_SHIFT;

		check_send(cpu_apic_id(cpu), command, 1ULL << cpu);
		check_send(logical_ids[cpu], command | ICR_LOGICAL, 1ULL << cpu);
		check_send(logical_ids[cpu] | UINT16_MAX, command | ICR_LOGICAL,
			   cpus_in_cluster(cluster));
	}
	check_send(ICR_BROADCAST, command, all);
	check_send(ICR_BROADCAST, command | ICR_LOGICAL, all);
	check_send(0, command | ICR_OTHERS, all & ~self);
	/* The manuals allow these two shorthands for fixed interrupts only. */
	if (!(command & ICR_NMI)) {
		check_send(0, command | ICR_ALL, all);
		check_send(0, command | ICR_SELF, self);
	}
}

static void note_logical_id(void)
{
	logical_ids[cpu_index()] = (uint32_t)read_msr(APIC_LDR);
}

static void send_from_here(void)
{
	interrupts_enable();
	check_forms(ICR_FIXED | ICR_ASSERT | VECTOR);
	check_forms(ICR_NMI | ICR_ASSERT);
}

int main(void)
{
	expect(cpu_count() <= MAX_CPUS);
	interrupt_set_handler(VECTOR, on_interrupt);
	exception_set_handler(EXCEPTION_NMI, on_nmi);
	interrupts_enable();
	on_each_cpu(note_logical_id);
	on_each_cpu(send_from_here);
	printf("every IPI arrived on %u CPUs\n", cpu_count());
	return 0;
}
