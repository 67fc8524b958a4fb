// SPDX-License-Identifier: GPL-2.0-only
/* What the test inmates share. */
#include "secret.h"
#include "testing.h"

#define MSR_INSTRUCTION_SIZE 2

void run_scenarios(const struct scenario *scenarios, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (!argument_given(scenarios[i].name))
			continue;
		printf("%s: begins\n", scenarios[i].name);
		scenarios[i].run();
		printf("%s: done\n", scenarios[i].name);
		any = true;
	}
	if (!any)
		panic("\"%s\" names no scenario", command_line());
}

static void (*volatile errand)(void);

static void run_errand(void)
{
	errand();
	errand = NULL;
}

void on_each_cpu(void (*function)(void))
{
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++) {
		errand = function;
		cpu_start(cpu, run_errand);
		expect_soon(!errand);
	}
	function();
}

/* Marsaglia's xorshift64. */
uint64_t random64(void)
{
	static uint64_t state;

	if (!state)
		state = argument_number("seed", 1) * SECRET_MULTIPLIER | 1;
	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static void refuse_msr(struct exception_frame *frame)
{
	frame->rip += MSR_INSTRUCTION_SIZE;
	frame->rbx = false;
}

bool try_read_msr(uint32_t msr, uint64_t *value)
{
	uint32_t low = 0, high = 0, allowed = true;

	exception_set_handler(EXCEPTION_GP, refuse_msr);
	__asm__ volatile("rdmsr" : "+a"(low), "+d"(high), "+b"(allowed) : "c"(msr) : "memory");
	exception_set_handler(EXCEPTION_GP, NULL);
	*value = (uint64_t)high << 32 | low;
	return allowed;
}

bool try_write_msr(uint32_t msr, uint64_t value)
{
	uint32_t allowed = true;

	exception_set_handler(EXCEPTION_GP, refuse_msr);
	__asm__ volatile("wrmsr"
			 : "+b"(allowed)
			 : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
			 : "memory");
	exception_set_handler(EXCEPTION_GP, NULL);
	return allowed;
}

void for_every_msr(void (*visit)(uint32_t msr))
{
	static const struct {
		uint32_t first, count;
	} ranges[] = {
		{ 0, 0x2000 },		{ 0x40000000, 0x200 },	{ 0x4b564d00, 0x100 },
		{ 0xc0000000, 0x2400 }, { 0xc0010000, 0x2000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		for (uint32_t offset = 0; offset < ranges[i].count; offset++)
			visit(ranges[i].first + offset);
}

void write_xcr(uint32_t index, uint64_t value)
{
	__asm__ volatile("xsetbv"
			 :
			 : "c"(index), "a"((uint32_t)value), "d"((uint32_t)(value >> 32)));
}

void fill_with_secret(void *page)
{
	struct secret *secrets = page;

	for (size_t i = 0; i < PAGE_SIZE / sizeof(*secrets); i++)
		secrets[i] = secret_at((uintptr_t)&secrets[i]);
}
