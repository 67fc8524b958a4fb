// SPDX-License-Identifier: BSD-2-Clause
/*
 * Times what a cell can ask of the hypervisor, and a timer interrupt, which should ask nothing.
 * Needs two CPUs. Argument: `rounds=N` (1000).
 *
 * Each loop runs on the first CPU between two marks, by which an emulator plugin counts its exits
 * and instructions. One line on the console describes each span, in order.
 */
#include <cloister/inmate.h>

enum {
	IPI_VECTOR = FIRST_INTERRUPT_VECTOR,
	TIMER_VECTOR,
	DEFAULT_ROUNDS = 1000,
	RECEIVER = 1
};

static volatile uint64_t ipis_received, ticks_left;

static inline void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

static void on_ipi(unsigned int vector)
{
	(void)vector;
	ipis_received++;
}

static void on_timer(unsigned int vector)
{
	(void)vector;
	if (--ticks_left)
		timer_arm(read_tsc());
}

static void run_cpuid(uint64_t rounds)
{
	while (rounds--)
		cpuid(CPUID_VENDOR, 0);
}

static void run_hypercall(uint64_t rounds)
{
	while (rounds--)
		hypercall(CLOISTER_CALL_NULL, 0);
}

/* Waits for each to arrive, since the APIC would merge them; so the cycles are a round trip's. */
static void run_ipi(uint64_t rounds)
{
	while (rounds--) {
		uint64_t before = ipis_received;

		ipi_send(RECEIVER, IPI_VECTOR);
		while (ipis_received == before)
			cpu_relax();
	}
}

static void run_timer(uint64_t rounds)
{
	ticks_left = rounds;
	timer_arm(read_tsc());
	while (ticks_left)
		wait_for_interrupt();
}

static void measure(const char *name, void (*run)(uint64_t rounds), uint64_t rounds)
{
	uint64_t start, cycles;

	run(1); /* warms the caches */
	start = read_tsc();
	mark();
	run(rounds);
	mark();
	cycles = read_tsc() - start;
	printf("span %s: %lu rounds, %lu cycles each\n", name, rounds, cycles / rounds);
}

int main(void)
{
	uint64_t rounds = argument_number("rounds", DEFAULT_ROUNDS);

	if (!rounds)
		panic("rounds must be at least 1");
	if (cpu_count() <= RECEIVER)
		panic("exit-cost needs two CPUs: set cpu-count = <2>");
	interrupt_set_handler(IPI_VECTOR, on_ipi);
	interrupt_set_handler(TIMER_VECTOR, on_timer);
	timer_init(TIMER_VECTOR);
	cpu_start(RECEIVER, interrupts_enable);

	measure("cpuid", run_cpuid, rounds);
	measure("hypercall", run_hypercall, rounds);
	measure("ipi", run_ipi, rounds);
	measure("timer", run_timer, rounds);
	return 0;
}
