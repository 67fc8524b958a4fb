// SPDX-License-Identifier: GPL-2.0-only
/* A guest's IPIs. In whatever form it names them, CPUs of other cells do not exist for it. */
#include "x86/x86.h"

#define BROADCAST UINT32_MAX
/* A logical id is a cluster and a bit in it (SDM, "Deriving Logical x2APIC ID"). */
#define CLUSTER_SIZE 16

enum shorthand {
	TO_DESTINATION,
	TO_SELF,
	TO_ALL,
	TO_OTHERS
};

static void deliver(struct cell *cell, struct cpu *cpu, uint64_t command)
{
	uint8_t vector = FIELD(command, ICR_VECTOR);

	if (!cpu)
		return;
	switch (FIELD(command, ICR_DELIVERY)) {
	case DELIVERY_FIXED:
	case DELIVERY_LOWEST_PRIORITY:
		cpu_interrupt(cpu->apic_id, vector);
		break;
	case DELIVERY_NMI:
		cpu_raise_nmi(cpu);
		break;
	case DELIVERY_INIT:
		if ((command & (ICR_LEVEL | ICR_ASSERT)) != ICR_LEVEL) /* not the de-assert */
			cpu_halt(cpu);
		break;
	case DELIVERY_SIPI:
		cpu_launch(cpu, cell, &(struct cpu_start){ .kind = START_SIPI, .vector = vector });
		break;
	default: /* SMI and ExtINT */
		break;
	}
}

static void deliver_logical(struct cell *cell, uint32_t destination, uint64_t command)
{
	uint64_t first = (uint64_t)(destination >> CLUSTER_SIZE) * CLUSTER_SIZE;

	for (uint16_t members = destination; members; members &= members - 1) {
		struct cpu *cpu = cpu_owned_by(cell, first + __builtin_ctz(members));

		deliver(cell, cpu, command);
		if (cpu && FIELD(command, ICR_DELIVERY) == DELIVERY_LOWEST_PRIORITY)
			break;
	}
}

void ipi_send(struct cell *cell, uint64_t command)
{
	enum shorthand shorthand = FIELD(command, ICR_SHORTHAND);
	uint32_t destination = FIELD(command, ICR_DESTINATION);

	if (shorthand == TO_SELF) {
		deliver(cell, cpu_owned_by(cell, this_cpu.apic_id), command);
	} else if (shorthand != TO_DESTINATION || destination == BROADCAST) {
		for_each_cpu_of(cpu, cell)
			if (shorthand != TO_OTHERS || cpu != this_cpu.self)
				deliver(cell, cpu, command);
	} else if (command & ICR_LOGICAL) {
		deliver_logical(cell, destination, command);
	} else {
		deliver(cell, cpu_owned_by(cell, destination), command);
	}
}
