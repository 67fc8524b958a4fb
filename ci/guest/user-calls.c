// SPDX-License-Identifier: GPL-2.0-only
/* Tries each hypercall from a program, and prints those that raise no SIGILL. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <cloister/call.h>

#define CALL_NUMBERS 0x200

static sigjmp_buf refused;

static void on_illegal_instruction(int number)
{
	siglongjmp(refused, number); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static void try_call(bool vmcall, unsigned int call)
{
	if (!sigsetjmp(refused, true))
		printf("call %u: error %lu\n", call,
		       cloister_hypercall(vmcall, call, 1, 0, 0, 0).error);
}

int main(void)
{
	signal(SIGILL, on_illegal_instruction);
	for (unsigned int call = 0; call < CALL_NUMBERS; call++)
		try_call(__builtin_cpu_is("intel"), call);
	return 0;
}
