/* SPDX-License-Identifier: GPL-2.0-only */
/* What the test inmates share. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include <cloister/inmate.h>

#define MSR_PAT		 0x277
#define MSR_X2APIC_FIRST 0x800
#define MSR_X2APIC_LAST	 0x8ff

#define PATIENCE_NS (60 * NS_PER_SECOND) /* for what must happen; emulators can stall */

#define expect(condition) \
	((condition) ? (void)0 : panic("%s:%d: expected %s", __FILE__, __LINE__, #condition))

#define expect_soon(condition)                                          \
	do {                                                            \
		uint64_t end_ = read_tsc() + ns_to_cycles(PATIENCE_NS); \
		while (!(condition) && read_tsc() < end_)               \
			cpu_relax();                                    \
		expect(condition);                                      \
	} while (0)

/* Defines a function for exception_try() that runs some assembly with `argument` in RAX. */
#define INSTRUCTION(name, text)                                                     \
	static void name(void *argument)                                            \
	{                                                                           \
		__asm__ volatile(text : "+a"(argument) : : "rcx", "rdx", "memory"); \
	}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* Runs those that the command line names. */
void run_scenarios(const struct scenario *scenarios, size_t count);

/* Starts each other CPU in turn, and waits until it has run `function`; then runs it here. */
void on_each_cpu(void (*function)(void));

/* The same numbers in every run, unless the command line has `seed=N`. */
uint64_t random64(void);

/* These return false on #GP. They take over its handler, and work with any FS base. */
bool try_read_msr(uint32_t msr, uint64_t *value);
bool try_write_msr(uint32_t msr, uint64_t value);

/* Visits every range of MSRs that Intel, AMD, Hyper-V or KVM define. */
void for_every_msr(void (*visit)(uint32_t msr));

void write_xcr(uint32_t index, uint64_t value);

void fill_with_secret(void *page);

#endif
