// SPDX-License-Identifier: GPL-2.0-only
/* Exits on CPU 0 while CPU 1 restores its x87 state: the race that ci/emulator/own-flags.c ends. */
#define _GNU_SOURCE
#include <cpuid.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define EXITS 100000

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		_exit(1);
}

int main(void)
{
	pid_t child = fork();
	unsigned int eax, ebx, ecx, edx;
	char environment[32];

	if (child < 0)
		return 1;
	run_on(!child);
	__asm__ volatile("fnstenv %0" : "=m"(environment));
	if (!child)
		for (;;)
			__asm__ volatile("fldenv %0" : : "m"(environment));
	for (int i = 0; i < EXITS; i++)
		__cpuid(0, eax, ebx, ecx, edx);
	return kill(child, SIGKILL);
}
