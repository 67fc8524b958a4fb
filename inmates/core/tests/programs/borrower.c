// SPDX-License-Identifier: BSD-2-Clause
/*
 * Waits until it can allocate as many MiB as its argument says, checks that they are zeroes, and
 * fills them. At its node's next change of kernel it checks and frees them, and at the one after
 * that it begins again.
 */
#include <cloister/core/program.h>

#define MIB_SHIFT 20
#define DECIMAL	  10
#define STRIDE	  61 /* words, so that every frame is looked at, each in other places */
#define RETRY_NS  (10 * NS_PER_MS)

static void await_change(uint32_t changes)
{
	while (core_view->changes == changes)
		sleep_until(clock_now() + RETRY_NS);
}

static void check_and_fill(const struct memory *memory, uint64_t expected_factor)
{
	uint64_t *words = memory->start;

	for (uint64_t i = 0; i < memory->size / sizeof(*words); i += STRIDE) {
		if (words[i] != i * expected_factor)
			panic("FAILED: word %lu holds %#lx", i, words[i]);
		words[i] = i;
	}
}

int main(int count, char **arguments)
{
	uint64_t size = strtoul(arguments[count - 1], NULL, DECIMAL) << MIB_SHIFT;

	for (unsigned int round = 1;; round++) {
		struct memory memory;
		uint32_t changes;

		printf("round %u: waiting\n", round);
		while (memory_allocate(size, &memory))
			sleep_until(clock_now() + RETRY_NS);
		check_and_fill(&memory, 0);
		changes = core_view->changes;
		printf("round %u: holding\n", round);

		await_change(changes);
		check_and_fill(&memory, 1);
		memory_free(&memory);
		printf("round %u: freed\n", round);
		await_change(changes + 1);
	}
}
