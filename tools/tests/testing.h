/* SPDX-License-Identifier: GPL-2.0-only */
/* cmocka, and seeded random numbers for property tests. */
#ifndef TOOLS_TESTING_H
#define TOOLS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* error.h has its own */

#define ROUNDS 2000

/* The generator is never seeded anew, so every run sees the same numbers. */
static inline uint32_t random_below(uint32_t limit)
{
	return random() % limit;
}

#endif
