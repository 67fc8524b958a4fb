/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a fuzzer is written against. It checks with cmocka's assertions, and is linked with either
 * guided.c, for libFuzzer, or short.c, for `make test`.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

/* Each fuzzer defines these four. */
extern const struct fuzz_limits {
	size_t longest_input;
	unsigned int short_runs;
} fuzz_limits;
void fuzz_set_up(void);
void fuzz_make_seeds(void);
void fuzz_one(void);

/* What is left of the input. Past its end, it reads as zeroes. */
extern struct fuzz_input {
	const uint8_t *at;
	size_t left;
} fuzz_input;

uint64_t take_number(size_t size);
void take_bytes(void *to, size_t size);
/* At most `*size` bytes in a block of just their size, which the caller frees. */
void *take_block(size_t *size);
#define TAKE_FROM(array) ((array)[take_number(1) % (sizeof(array) / sizeof((array)[0]))])

void seed_put(size_t size, uint64_t value);
void seed_bytes(const void *bytes, size_t size);
void seed_text(const char *text);
void seed_end(void);
#define SEED(...) seed_bytes((const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* Keeps the variables of the code under test and of the fuzzer, and goes back to them. */
void *fuzz_save(void);
void fuzz_restore(const void *saved);

/* Between fuzz.c and the two drivers. */
void fuzz_start(void);
void fuzz_run(const uint8_t *bytes, size_t size);
void fuzz_keep_seed(const uint8_t *bytes, size_t size);
