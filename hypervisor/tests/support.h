/* SPDX-License-Identifier: GPL-2.0-only */
/* What every test on the host includes: cmocka, and random numbers that repeat from run to run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint64_t random_below(uint64_t limit)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return ((uint64_t)nrand48(seed) << 31 | nrand48(seed)) % limit;
}
