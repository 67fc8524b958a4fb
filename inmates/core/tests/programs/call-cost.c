// SPDX-License-Identifier: GPL-2.0-only
/* Calls a second program, between two of the exit meter's marks. */
#include "family.h"

#define ROUNDS 1000

static void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

int main(int count, char **arguments)
{
	struct core_message message = { 0 };
	struct family family;

	(void)arguments;
	while (count > 1 && !core_receive(CAP_COMMON, &message))
		message.words[0]++;
	family_found(&family);
	family_start(&family, "serve");
	core_call(family.common, &message);

	mark();
	for (unsigned int round = 0; round < ROUNDS; round++)
		core_call(family.common, &message);
	mark();
	EXPECT(message.words[0] == 1 + ROUNDS);
	printf("%d rounds\n", ROUNDS);
	return 0;
}
