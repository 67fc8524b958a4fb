/* SPDX-License-Identifier: GPL-2.0-only */
/* Small helpers that every part of the tools uses. */
#ifndef TOOLS_UTIL_H
#define TOOLS_UTIL_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define ARRAY_SIZE(array)	   (sizeof(array) / sizeof((array)[0]))
#define BIT(number)		   (1ULL << (number))
#define PACKED			   __attribute__((packed))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

#define DECIMAL	    10
#define HEXADECIMAL 16

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)
#define TIB (1ULL << 40)

#define MS_PER_SECOND 1000
#define NS_PER_MS     1000000ULL
#define NS_PER_US     1000ULL
#define NS_PER_SECOND 1000000000ULL

/* Both end the program when memory runs out. allocate() gives zeroes. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

/* Milliseconds on a clock that never steps. */
int64_t now_ms(void);
uint64_t clock_ns(clockid_t clock);

/* Signals wait from the first of these until the second, which takes the first's result. */
sigset_t signals_hold(void);
void signals_release(const sigset_t *before);
/* Whether one of those that wait is a user's request to end. */
bool signals_ask_to_end(void);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
