// SPDX-License-Identifier: GPL-2.0-only
/* Two processes on one CPU pass four words to and fro through pipes, between the meter's marks. */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS 1000

static uint64_t words[4];

static void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

static void call(int out, int in)
{
	if (write(out, words, sizeof(words)) < 0 || read(in, words, sizeof(words)) <= 0)
		err(EXIT_FAILURE, "pipe");
}

static void serve(int in, int out)
{
	while (read(in, words, sizeof(words)) > 0) {
		words[0]++;
		if (write(out, words, sizeof(words)) < 0)
			break;
	}
	exit(0);
}

int main(void)
{
	int there[2], back[2];
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) || pipe(there) || pipe(back))
		err(EXIT_FAILURE, "cannot start");
	if (fork() == 0) {
		close(there[1]);
		serve(there[0], back[1]);
	}
	close(back[1]);
	call(there[1], back[0]);

	mark();
	for (int round = 0; round < ROUNDS; round++)
		call(there[1], back[0]);
	mark();
	printf("%d rounds\n", ROUNDS);
	return words[0] != 1 + ROUNDS;
}
