/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef CALADAN_UTIL_H
#define CALADAN_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define unlikely(condition)		    __builtin_expect(!!(condition), 0)

static inline uint64_t min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

#endif
