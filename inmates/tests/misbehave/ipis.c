// SPDX-License-Identifier: GPL-2.0-only
/* IPIs of every kind, aimed at every CPU of the machine. */
#include "misbehave.h"

enum {
	TRIED_IDS = 300,
	CLUSTER_SIZE = 16,
	CLUSTER_SHIFT = 16,
	STARTUP_VECTOR = 0x80, /* a page that nothing uses */
	FIXED_ROUNDS = 8
};

/* INIT would end the sender, so it can leave itself out; `icr=` covers those forms. */
static void send_to_everyone(uint32_t command, bool self_too)
{
	uint32_t own_id = apic_id(), own_logical_id = (uint32_t)read_msr(APIC_LDR);

	command |= ICR_ASSERT;
	for (uint32_t id = 0; id < TRIED_IDS; id++) {
		if (id == own_id && !self_too)
			continue;
		apic_send(id, command);
		apic_send(id / CLUSTER_SIZE << CLUSTER_SHIFT | 1U << id % CLUSTER_SIZE,
			  command | ICR_LOGICAL);
		/* A filter that looked at too few bits would let these through. */
		apic_send(id | CLOISTER_MAX_APIC_ID, command);
		apic_send(id | 1U << 31, command);
	}
	apic_send(own_logical_id ^ UINT16_MAX, command | ICR_LOGICAL);
	apic_send(0, command | ICR_OTHERS);
	if (!self_too)
		return;
	apic_send(own_logical_id | UINT16_MAX, command | ICR_LOGICAL);
	apic_send(0, command | ICR_ALL);
	apic_send(ICR_BROADCAST, command);
	apic_send(ICR_BROADCAST, command | ICR_LOGICAL);
}

static uint32_t random_vector(void)
{
	return random64() % VECTOR_COUNT;
}

void send_fixed(void)
{
	for (unsigned int round = 0; round < FIXED_ROUNDS; round++)
		send_to_everyone((round % 2 ? ICR_LOWEST_PRIORITY : ICR_FIXED) | random_vector(),
				 true);
}

void send_nmi(void)
{
	send_to_everyone(ICR_NMI, true);
}

void send_init(void)
{
	send_to_everyone(ICR_INIT, false);
}

/* The cell's other CPUs do start, and would come to grief in whatever they found there. */
void send_startup(void)
{
	static const char halt_for_ever[] = "\xf4\xeb\xfd";

	memcpy(physical(STARTUP_VECTOR * PAGE_SIZE), halt_for_ever, sizeof(halt_for_ever));
	send_to_everyone(ICR_STARTUP | STARTUP_VECTOR, true);
}

void send_smi(void)
{
	send_to_everyone(ICR_SMI, true);
}

void send_extint(void)
{
	send_to_everyone(ICR_EXTINT | random_vector(), true);
}

void send_one_ipi(void)
{
	write_msr(APIC_ICR, argument_number("icr", 0));
}
