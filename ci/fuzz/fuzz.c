// SPDX-License-Identifier: GPL-2.0-only
/* Reading an input, writing a seed, and starting each input from the same state. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fuzz.h"

struct fuzz_input fuzz_input;

static uint8_t *seed;
static size_t seed_size;

extern uint8_t statics_start[], statics_end[];

void take_bytes(void *to, size_t size)
{
	size_t present = MIN(size, fuzz_input.left);

	memcpy(to, fuzz_input.at, present);
	memset((uint8_t *)to + present, 0, size - present);
	fuzz_input.at += present;
	fuzz_input.left -= present;
}

uint64_t take_number(size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size && fuzz_input.left; i++, fuzz_input.left--)
		value |= (uint64_t)*fuzz_input.at++ << 8 * i;
	return value;
}

void *take_block(size_t *size)
{
	void *block;

	*size = MIN(*size, fuzz_input.left);
	block = malloc(*size);
	take_bytes(block, *size);
	return block;
}

void seed_bytes(const void *bytes, size_t size)
{
	assert_in_range(seed_size + size, 0, fuzz_limits.longest_input);
	memcpy(seed + seed_size, bytes, size);
	seed_size += size;
}

void seed_put(size_t size, uint64_t value)
{
	seed_bytes(&value, size);
}

void seed_text(const char *text)
{
	seed_bytes(text, strlen(text));
}

void seed_end(void)
{
	fuzz_keep_seed(seed, seed_size);
	seed_size = 0;
}

/* The sanitizer's memcpy() would object to the red zones between variables. */
static void copy_statics(void *to, const void *from)
{
	size_t size = statics_end - statics_start;

	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

void *fuzz_save(void)
{
	void *saved = malloc(statics_end - statics_start);

	copy_statics(saved, statics_start);
	return saved;
}

void fuzz_restore(const void *saved)
{
	copy_statics(statics_start, saved);
}

void fuzz_start(void)
{
	setenv("CMOCKA_TEST_ABORT", "1", true);
	seed = malloc(fuzz_limits.longest_input);
	fuzz_set_up();
	fuzz_make_seeds();
}

void fuzz_run(const uint8_t *bytes, size_t size)
{
	fuzz_input = (struct fuzz_input){ bytes, size };
	fuzz_one();
}
