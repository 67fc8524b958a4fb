// SPDX-License-Identifier: GPL-2.0-only
/* The cell's side of the calls that hand CPUs from kernel to kernel. It needs two CPUs. */
#include "../common/testing.h"
#include <cloister/call.h>

#define OFFERED_BYTE  0x5a
#define SIGNAL_VECTOR 0x40
#define TOO_WIDE      (1ULL << 32)
#define STORM	      100

void count_and_halt(void);
void count_and_crash(void);

static volatile uint32_t arrivals;
static volatile bool ready;

static struct cloister_result call(uint64_t number, uint64_t first, uint64_t second, uint64_t third)
{
	return cloister_hypercall(cell.vmcall, number, first, second, third, 0);
}

static uint64_t start_cpu(uint64_t apic_id, uint64_t eip)
{
	return call(CLOISTER_CALL_START_CPU, apic_id, eip, (uintptr_t)&arrivals).error;
}

/* Returns whether there was one before. */
static bool set_recovery(void (*entry)(void))
{
	struct cloister_result result =
		call(CLOISTER_CALL_SET_RECOVERY, (uintptr_t)entry, (uintptr_t)&arrivals, 0);

	expect(result.error == CLOISTER_OK);
	return result.value;
}

static uint64_t offer(uint64_t index, uint64_t address, uint64_t size)
{
	return call(CLOISTER_CALL_OFFER, index, address, size).error;
}

static void start_own_cpu_only(void)
{
	uint64_t entry = (uintptr_t)count_and_halt;
	uint32_t other = cpu_apic_id(1), before = arrivals;

	for (uint64_t apic_id = 0; apic_id <= CLOISTER_MAX_APIC_ID; apic_id++)
		expect(apic_id == other || start_cpu(apic_id, entry) == CLOISTER_ERROR_CPU_OWNER);
	expect(start_cpu(other + TOO_WIDE, entry) == CLOISTER_ERROR_CPU_OWNER);
	expect(start_cpu(other, entry + TOO_WIDE) == CLOISTER_ERROR_ARGUMENT);
	expect(start_cpu(other, entry) == CLOISTER_OK);
	expect_soon(arrivals == before + 1);
	expect(start_cpu(other, entry) == CLOISTER_ERROR_CPU_OWNER);
}

static void crash(void)
{
	const struct table_register empty = { 0, NULL };

	__asm__ volatile("lidt %0; ud2" : : "m"(empty));
}

static void crash_with_point(void)
{
	expect(!set_recovery(count_and_crash));
	expect(set_recovery(NULL));
	expect(!set_recovery(count_and_halt));
	crash();
}

static void stray_with_point(void)
{
	set_recovery(count_and_halt);
	*(volatile char *)CLOISTER_LOW_HOLE_START = 1;
}

static void recover_from_failures(void)
{
	uint32_t before = arrivals;

	expect(call(CLOISTER_CALL_SET_RECOVERY, TOO_WIDE, 0, 0).error == CLOISTER_ERROR_ARGUMENT);
	cpu_start(1, crash_with_point);
	expect_soon(arrivals == before + 1);
	cpu_start(1, stray_with_point);
	expect_soon(arrivals == before + 2);
}

static void hang_with_point(void)
{
	set_recovery(count_and_halt);
	ready = true;
	for (;;)
		cpu_relax();
}

static void crash_twice(void)
{
	set_recovery(count_and_crash);
	crash();
}

static void crash_after_a_new_start(void)
{
	cpu_start(1, hang_with_point);
	expect_soon(ready);
	cpu_start(1, crash);
	expect_soon(arrivals);
}

static void refuse_bad_offers(void)
{
	expect(offer(CLOISTER_MAX_OFFERS, 0, PAGE_SIZE) == CLOISTER_ERROR_LIMIT);
	expect(offer(0, 0, PAGE_SIZE + 1) == CLOISTER_ERROR_ARGUMENT);
	expect(offer(0, PAGE_SIZE, -(uint64_t)PAGE_SIZE) == CLOISTER_ERROR_ARGUMENT);
	expect(offer(0, 1, PAGE_SIZE) == CLOISTER_ERROR_ADDRESS);
	expect(offer(0, 0, CLOISTER_LOW_HOLE_START) == CLOISTER_ERROR_ADDRESS);
	expect(offer(0, CLOISTER_CONSOLE_ADDRESS, PAGE_SIZE) == CLOISTER_ERROR_ADDRESS);
	expect(offer(0, -(uint64_t)PAGE_SIZE, PAGE_SIZE) == CLOISTER_ERROR_ADDRESS);
}

static void offer_while_sealed(void)
{
	expect(offer(0, 0, PAGE_SIZE) == CLOISTER_ERROR_SEALED);
}

static void answer_many_times(void)
{
	for (unsigned int i = 0; i < STORM; i++)
		call(CLOISTER_CALL_ANSWER, 0, 0, 0);
}

static volatile uint8_t *offered;

static void on_signal(unsigned int vector)
{
	(void)vector;
	offer(0, 0, 0);
	answer_many_times();
	printf("signalled, with byte %#x\n", *offered);
}

/* Offers one frame of two until root's signal, with the other CPU hung at a recovery point. */
static void serve_root(void)
{
	offered = pages_alloc(2);
	*offered = OFFERED_BYTE;
	offer(0, (uintptr_t)offered, PAGE_SIZE);
	interrupt_set_handler(SIGNAL_VECTOR, on_signal);
	interrupts_enable();
	cpu_start(1, hang_with_point);
	expect_soon(ready);
	answer_many_times();
	printf("cell %u on %u and %u offers %lu.\n", cell.id, cpu_apic_id(0), cpu_apic_id(1),
	       (uintptr_t)offered);
	while (!arrivals)
		cpu_relax();
	printf("recovered\n");
	while (start_cpu(cpu_apic_id(1), (uintptr_t)count_and_halt) != CLOISTER_OK)
		cpu_relax();
	expect_soon(arrivals == 2);
}

int main(void)
{
	static const struct scenario scenarios[] = {
		{ "start", start_own_cpu_only }, { "recover", recover_from_failures },
		{ "offers", refuse_bad_offers }, { "sealed", offer_while_sealed },
		{ "crash-twice", crash_twice },	 { "crash-after-start", crash_after_a_new_start },
		{ "serve", serve_root },
	};

	run_scenarios(scenarios, ARRAY_SIZE(scenarios));
	return 0;
}
