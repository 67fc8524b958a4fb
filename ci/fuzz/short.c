// SPDX-License-Identifier: GPL-2.0-only
/*
 * A fuzzer's short run: its seeds, and then the same mutations of them every time. It is not
 * guided, so it can use the objects that the unit tests have built already.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fuzz.h"

#define MAX_SEEDS    256
#define MOST_CHANGES 6
#define LONGEST_COPY 32

static struct fuzz_input seeds[MAX_SEEDS];
static size_t seed_count;

void fuzz_keep_seed(const uint8_t *bytes, size_t size)
{
	assert_true(size && seed_count < MAX_SEEDS);
	seeds[seed_count++] = (struct fuzz_input){ memcpy(malloc(size), bytes, size), size };
}

static size_t below(size_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return nrand48(state) % limit;
}

static void change(uint8_t *bytes, size_t size)
{
	const struct fuzz_input *other = &seeds[below(seed_count)];
	size_t to = below(size), from = below(other->left), length = 1 + below(LONGEST_COPY);

	switch (below(4)) {
	case 0:
		bytes[to] = below(UINT8_MAX + 1);
		break;
	case 1:
		bytes[to] ^= 1 << below(8);
		break;
	case 2:
		bytes[to] += below(2) ? 1 : -1;
		break;
	default:
		memcpy(bytes + to, other->at + from,
		       MIN(length, MIN(size - to, other->left - from)));
	}
}

static void run_changed(const struct fuzz_input *seed)
{
	size_t size = below(8) ? seed->left : 1 + below(seed->left);
	uint8_t *bytes = memcpy(malloc(size), seed->at, size);

	for (size_t changes = 1 + below(MOST_CHANGES); changes; changes--)
		change(bytes, size);
	fuzz_run(bytes, size);
	free(bytes);
}

int main(void)
{
	fuzz_start();
	if (!seed_count)
		abort();
	for (size_t i = 0; i < seed_count; i++)
		fuzz_run(seeds[i].at, seeds[i].left);
	for (unsigned int i = 0; i < fuzz_limits.short_runs; i++)
		run_changed(&seeds[i % seed_count]);
	printf("%zu seeds and %u mutations passed\n", seed_count, fuzz_limits.short_runs);
	return 0;
}
