// SPDX-License-Identifier: GPL-2.0-only
/* Allocation that cannot fail, and the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "util.h"

static void *or_exit(void *memory)
{
	if (!memory) {
		fputs("cloister: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *allocate(size_t size)
{
	return or_exit(calloc(1, size ? size : 1));
}

void *reallocate(void *memory, size_t size)
{
	return or_exit(realloc(memory, size ? size : 1));
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t now_ms(void)
{
	return (int64_t)(clock_ns(CLOCK_MONOTONIC) / NS_PER_MS);
}

sigset_t signals_hold(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	return before;
}

void signals_release(const sigset_t *before)
{
	sigprocmask(SIG_SETMASK, before, NULL);
}

bool signals_ask_to_end(void)
{
	sigset_t waiting;

	sigpending(&waiting);
	return sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM) ||
	       sigismember(&waiting, SIGHUP);
}
