// SPDX-License-Identifier: GPL-2.0-only
/* Checks the inmate library from inside a cell. The command line names what to check. */
#include "../common/testing.h"

enum {
	VECTOR = 0x40,
	LINES = 200,
	DIRTY = 0xa5,
	TIMER_NS = 2 * NS_PER_MS
};

#define UNMAPPED_ADDRESS 0x7f0000000000
#define UNKNOWN_MSR	 0x12345678

static volatile unsigned int events;

INSTRUCTION(undefined, "ud2")
INSTRUCTION(load, "mov (%%rax), %%ecx")
INSTRUCTION(nothing, "nop")
INSTRUCTION(breakpoint, "int3")

static void count_exception(struct exception_frame *frame)
{
	(void)frame;
	events++;
}

static void fault_after_inner_try(void *argument)
{
	expect(exception_try(undefined, NULL) == EXCEPTION_UD);
	load(argument);
}

static void check_exceptions_here(void)
{
	expect(exception_try(nothing, NULL) == EXCEPTION_NONE);
	expect(exception_try(fault_after_inner_try, physical(UNMAPPED_ADDRESS)) == EXCEPTION_PF);
	events = 0;
	exception_set_handler(EXCEPTION_BP, count_exception);
	breakpoint(NULL);
	expect(events == 1);
}

static void check_exceptions(void)
{
	on_each_cpu(check_exceptions_here);
}

static void spoil_sse(unsigned int vector)
{
	expect(vector == VECTOR);
	__asm__ volatile("pxor %xmm7, %xmm7");
	events++;
}

static void check_timer_here(void)
{
	uint64_t deadline = read_tsc() + ns_to_cycles(TIMER_NS), kept;

	events = 0;
	timer_init(VECTOR);
	__asm__ volatile("movq %0, %%xmm7" : : "r"(deadline));
	timer_arm(deadline);
	wait_for_interrupt();
	/* The two rates are measured, so allow for a small error in them. */
	expect(events == 1 && read_tsc() >= deadline - ns_to_cycles(TIMER_NS / 10));
	__asm__ volatile("movq %%xmm7, %0" : "=r"(kept));
	expect(kept == deadline);

	timer_arm(0);
	wait_for_interrupt();
	timer_arm(UINT64_MAX);
	timer_cancel();
	expect(events == 2 && read_msr(APIC_CURRENT_COUNT) == 0);
}

static void check_timer(void)
{
	interrupt_set_handler(VECTOR, spoil_sse);
	on_each_cpu(check_timer_here);
}

/* Takes all memory, and writes to it; the boot data must survive that. */
static void check_memory(void)
{
	char *page = pages_alloc(1), *last = page;
	uint64_t taken = PAGE_SIZE;

	expect(page && !page[0] && !page[PAGE_SIZE - 1]);
	expect(!pages_take(memory_size() / PAGE_SIZE) && !pages_take(SIZE_MAX));
	for (; (page = pages_take(1)); last = page) {
		expect(page > last);
		memset(page, DIRTY, PAGE_SIZE);
		taken += PAGE_SIZE;
	}
	expect(taken > memory_size() - LARGE_PAGE_SIZE);
	printf("cell %s has \"%s\"\n", cell_name(), command_line());
}

static void check_high_memory(void)
{
	volatile uint64_t *page, *last = NULL;

	for (; (page = pages_take(LARGE_PAGE_SIZE / PAGE_SIZE)); last = page) {
		expect(*page == 0);
		*page = (uintptr_t)page;
	}
	expect((uintptr_t)last >= CLOISTER_LOW_HOLE_END && *last == (uintptr_t)last);
}

static void print_from_nmi(struct exception_frame *frame)
{
	(void)frame;
	printf("<an NMI's line>\n");
	events++;
}

static unsigned int printers_done;

static void print_lines(void)
{
	for (unsigned int line = 0; line < LINES; line++)
		printf("<line %u of CPU %u>\n", line, cpu_index());
	__atomic_add_fetch(&printers_done, 1, __ATOMIC_RELEASE);
}

/* All CPUs print at once, and the first also sends NMIs whose handler prints. */
static void check_printing(void)
{
	events = 0;
	exception_set_handler(EXCEPTION_NMI, print_from_nmi);
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++)
		cpu_start(cpu, print_lines);
	for (unsigned int line = 0; line < LINES; line++) {
		nmi_send(cpu_count() - 1);
		printf("<line %u of CPU 0>\n", line);
		expect_soon(events > line);
	}
	expect_soon(printers_done == cpu_count() - 1);
}

static void check_unknown_msr(void)
{
	uint64_t value;

	expect(!try_read_msr(UNKNOWN_MSR, &value));
	expect(!try_write_msr(UNKNOWN_MSR, 1));
}

static void echo_line(void)
{
	for (int byte = 0; byte != '\n' && byte != '\r';) {
		byte = console_poll();
		if (byte >= ' ')
			printf("[%c]", byte);
	}
}

static void crash(void)
{
	load(physical(UNMAPPED_ADDRESS));
}

int main(void)
{
	static const struct scenario scenarios[] = {
		{ "exceptions", check_exceptions },
		{ "timer", check_timer },
		{ "printing", check_printing },
		{ "unknown-msr", check_unknown_msr },
		{ "echo", echo_line },
		{ "crash", crash },
		{ "high-memory", check_high_memory },
		{ "memory", check_memory },
	};

	run_scenarios(scenarios, ARRAY_SIZE(scenarios));
	return (int)argument_number("status", 0);
}
