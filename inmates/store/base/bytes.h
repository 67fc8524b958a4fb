/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs of bytes that belong to someone else, and what every file of the store uses. */
#ifndef STORE_BASE_BYTES_H
#define STORE_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define KIB		     ((size_t)1 << 10)
#define MIB		     ((size_t)1 << 20)
#define ARRAY_SIZE(array)    (sizeof(array) / sizeof((array)[0]))
#define unlikely(condition)  __builtin_expect(!!(condition), 0)
#define OUT_OF_LINE	     __attribute__((noinline))
#define UNUSED		     __attribute__((unused))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct bytes {
	const char *data; /* never NULL */
	size_t length;
};

static inline struct bytes bytes_at(const void *data, size_t length)
{
	return (struct bytes){ data, length };
}

static inline struct bytes bytes_of(const char *text)
{
	return bytes_at(text, strlen(text));
}

static inline struct bytes bytes_after(struct bytes bytes, size_t skipped)
{
	return bytes_at(bytes.data + skipped, bytes.length - skipped);
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.length == b.length && !memcmp(a.data, b.data, a.length);
}

static inline int bytes_compare(struct bytes a, struct bytes b)
{
	int order = memcmp(a.data, b.data, MIN(a.length, b.length));

	return order ?: (a.length > b.length) - (a.length < b.length);
}

/* Whether @bytes spell @word, in any letter case. */
static inline bool is_word(struct bytes bytes, const char *word)
{
	return bytes.length == strlen(word) && !strncasecmp(bytes.data, word, bytes.length);
}

#endif
