// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starts one confined child after another, whose threads make random calls until they have wrecked
 * it, and checks that all its memory comes back each time. The arguments lean towards valid ones.
 */
#include "family.h"

#define ROUNDS	      100
#define THREADS	      4
#define LIFE_NS	      (20 * NS_PER_MS)
#define OWN_SLOTS     16
#define TALLY_ADDRESS CORE_CONSOLE_ADDRESS
#define PLAYGROUND    0x40000000ULL

struct tally {
	uint64_t calls, successes;
};

static uint64_t state;

static uint64_t random_below(uint64_t limit)
{
	state ^= state << 13; /* Marsaglia's xorshift */
	state ^= state >> 7;
	state ^= state << 17;
	return state % limit;
}

static uint64_t own_slot(void)
{
	return CORE_PROGRAM_SLOTS - 1 - random_below(OWN_SLOTS);
}

static uint64_t random_argument(void)
{
	const uint64_t choices[] = {
		0,
		own_slot(),
		own_slot(),
		own_slot(),
		random_below(CAP_CONSOLE),
		CAP_MEMORY,
		random_below(4) * PAGE_SIZE,
		PLAYGROUND + random_below(4) * PAGE_SIZE + random_below(2 * CORE_LARGE),
		CORE_STACK_ADDRESS + random_below(4) * sizeof(struct core_context),
		-random_below(2 * PAGE_SIZE),
		random_below(UINT64_MAX),
	};

	return choices[random_below(sizeof(choices) / sizeof(*choices))];
}

static enum core_error random_call(void)
{
	uint64_t values[CORE_ARGUMENTS], call = random_below(CORE_CALL_COUNT + 1);

	if (!random_below(4))
		return core_retype(CAP_MEMORY, random_below(CORE_FUNCTION), PAGE_SIZE, CAP_TABLE,
				   own_slot());
	for (unsigned int i = 0; i < CORE_ARGUMENTS; i++)
		values[i] = random_argument();
	/* Mostly spare what it lives on, or it would end at once. */
	if (values[0] < CAP_CONSOLE && random_below(100))
		values[0] = own_slot();
	return core_invoke(call, values);
}

static void make_calls(void *unused)
{
	volatile struct tally *tally = (struct tally *)TALLY_ADDRESS;

	(void)unused;
	for (;;) {
		tally->successes += random_call() == CORE_OK;
		tally->calls++;
	}
}

static void be_child(uint64_t seed)
{
	cap_t thread;

	state = (seed + 1) * 0x9e3779b97f4a7c15;
	for (unsigned int i = 1; i < THREADS; i++)
		thread_spawn(make_calls, NULL, &thread);
	make_calls(NULL);
}

int main(int count, char **arguments)
{
	const volatile struct tally *tally;
	struct family family;
	struct memory page;

	if (count > 1)
		be_child(strtoul(arguments[1], NULL, 0));
	family_found(&family);
	EXPECT_OK(memory_allocate(PAGE_SIZE, &page));
	tally = page.start;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint64_t calls = tally->calls;
		char seed[sizeof("4294967295")];

		format_string(seed, sizeof(seed), "%u", core_view->node * ROUNDS + round);
		family_load(&family, seed);
		EXPECT_OK(core_map(family.child.space, page.frame, 0, TALLY_ADDRESS, PAGE_SIZE,
				   CORE_READ | CORE_WRITE, CAP_MEMORY));
		EXPECT_OK(core_start(family.child.thread));
		for (unsigned int lives = 0; lives < THREADS && tally->calls == calls; lives++)
			sleep_until(clock_now() + LIFE_NS);
		program_end(&family.child);
		EXPECT(core_identify(family.memory).unused == CHILD_MEMORY);
	}
	printf("node %u: fuzzed with %lu calls, %lu successful\n", core_view->node, tally->calls,
	       tally->successes);
	return 0;
}
