// SPDX-License-Identifier: BSD-2-Clause
/*
 * A function named sys_NAME, in any file, serves Linux's call of that name. It takes the call's
 * arguments, or the first few, and returns what the program gets. The build lists the names in
 * call_names.h, from Linux's own header.
 */
#include <sys/syscall.h>

#include "program/program.h"
#include "threads/thread.h"

#define MOST_REPORTS 64

typedef long call_handler(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

#define CALL(name, number) extern call_handler sys_##name __attribute__((weak));
#include "call_names.h"
#undef CALL

static const struct {
	call_handler *serve;
	const char *name;
} calls[] = {
#define CALL(name, number) [number] = { sys_##name, #name },
#include "call_names.h"
#undef CALL
};

static bool is_news(uintptr_t key)
{
	static uintptr_t reported[MOST_REPORTS];
	static size_t count;

	for (size_t index = 0; index < count; index++)
		if (reported[index] == key)
			return false;
	if (count == MOST_REPORTS)
		return false;
	reported[count++] = key;
	return true;
}

long call_is_missing(const char *name)
{
	if (is_news((uintptr_t)name))
		report("the system call %s is not supported", name);
	return -ENOSYS;
}

static __attribute__((cold)) long refuse(uint32_t number)
{
	if (number < COUNT_OF(calls) && calls[number].name)
		return call_is_missing(calls[number].name);
	if (is_news(number))
		report("system call number %u is not supported", number);
	return -ENOSYS;
}

void call_serve(struct core_registers *registers)
{
	uint32_t number = registers->rax;
	long result = number < COUNT_OF(calls) && calls[number].serve
			      ? calls[number].serve(registers->rdi, registers->rsi, registers->rdx,
						    registers->r10, registers->r8, registers->r9)
			      : refuse(number);

	registers->rax = result;
	if (result == -ERESTARTABLE && number != SYS_rt_sigreturn) {
		current->call = number;
		node_attention = true;
	}
}
