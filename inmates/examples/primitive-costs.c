// SPDX-License-Identifier: BSD-2-Clause
/*
 * Times one typical use of each primitive that exits, for `cloister costs`. A figure is from the
 * fastest of several batches, which leaves out cold caches and whatever the firmware took.
 *
 * Each batch lies between two marks, by which an emulator plugin can count its instructions.
 */
#include <cloister/inmate.h>

enum {
	BATCHES = 8,
	ROUNDS = 240,
	UART_LSR = 5
};

static inline void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

/* A C library asks for these as each process starts, and for the caches most of all. */
static void use_cpuid(unsigned int round)
{
	static const uint32_t leaves[] = { 0,	       1,	   7,	       0xd,
					   0xd,	       0x80000000, 0x80000001, 0x80000005,
					   0x80000006, 0x80000008, 0x80000000, 0x8000001d };

	cpuid(leaves[round % ARRAY_SIZE(leaves)], 0);
}

/* Working cells call to ring a bell, never for the null call's fast path. This one has no bell. */
static void use_hypercall(unsigned int round)
{
	(void)round;
	hypercall(CLOISTER_CALL_RING, 0);
}

/* Interrupts are off, so this is the sender's cost alone. */
static void use_ipi(unsigned int round)
{
	static uint32_t self;

	if (!round)
		self = apic_id();
	apic_send(self, FIRST_INTERRUPT_VECTOR);
}

static void use_msr(unsigned int round)
{
	(void)round;
	write_msr(APIC_LVT_ERROR, APIC_LVT_MASKED);
}

/* As a driver sends a byte: it looks for room, and writes. A terminal shows nothing for this one.
 */
static void use_port(unsigned int round)
{
	if (round % 2)
		port_write8(CLOISTER_UART_PORT, '\r');
	else
		port_read8(CLOISTER_UART_PORT + UART_LSR);
}

static void use_memory(unsigned int round)
{
	(void)round;
	(void)*(volatile uint32_t *)physical(CLOISTER_IOAPIC_ADDRESS);
}

static void use_instruction(unsigned int round)
{
	(void)round;
	__asm__ volatile("wbinvd" : : : "memory");
}

static void measure(const char *name, void (*use)(unsigned int round))
{
	uint64_t least = UINT64_MAX;

	for (unsigned int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = read_tsc(), cycles;

		mark();
		for (unsigned int round = 0; round < ROUNDS; round++)
			use(round);
		mark();
		cycles = read_tsc() - start;
		least = cycles < least ? cycles : least;
	}
	printf("cost %s %lu\n", name, least / ROUNDS);
}

int main(void)
{
	measure("cpuid", use_cpuid);
	measure("hypercall", use_hypercall);
	measure("ipi", use_ipi);
	measure("msr", use_msr);
	measure("port", use_port);
	measure("memory", use_memory);
	measure("instruction", use_instruction);
	return 0;
}
