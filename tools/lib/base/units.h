/* SPDX-License-Identifier: GPL-2.0-only */
/* Sizes, counts and times as people write them. */
#ifndef TOOLS_UNITS_H
#define TOOLS_UNITS_H

#include "error.h"

#define MAX_SIZE (256 * TIB)

struct size_text {
	char text[sizeof("18446744073709551615 KiB")];
};

/* "256M", "256 MiB", "0.25g". Units are binary, and part of a byte counts as one. */
bool size_parse(const char *text, uint64_t *bytes, struct error *error);
/* The same, rounded up to the pages in which memory changes owner. */
bool memory_parse(const char *text, uint64_t *bytes, struct error *error);
/* Exact, in the largest unit that divides it; size_parse() reads it back. */
struct size_text size_format(uint64_t bytes);
/* For messages: rounded up to KiB or, when large, to MiB. */
struct size_text size_format_rounded(uint64_t bytes);

/* "100M", "100 Mbit/s", "2.5Gbps", in Mbit/s. Units are decimal, as they are for links. */
bool rate_parse(const char *text, uint32_t *megabits, struct error *error);
/* "50M", "50 MiB/s" or, in bits, "400Mbit"; in bytes a second. */
bool byte_rate_parse(const char *text, uint64_t *bytes, struct error *error);
bool count_parse(const char *text, uint32_t limit, uint32_t *count, struct error *error);
/* "500us", "2.5 ms", "1s". */
bool time_parse(const char *text, uint64_t *nanoseconds, struct error *error);
/* "2", "0.5" or "2s". */
bool seconds_parse(const char *text, int64_t *milliseconds, struct error *error);

#endif
