// SPDX-License-Identifier: BSD-2-Clause
/* The library OS's own lines on the console. */
#include "base/lock.h"
#include "node/node.h"

#define PREFIX		 "libos: "
#define MOST_UNSUPPORTED 128 /* lines, so that a program that tries everything floods nothing */
#define FNV_PRIME	 0x100000001b3ULL

struct line {
	char text[512];
	size_t length;
};

static void append(void *context, char byte)
{
	struct line *line = context;

	if (line->length < sizeof(line->text) - 1)
		line->text[line->length++] = byte;
}

static PRINTF_LIKE(1, 0) void report_list(const char *pattern, va_list arguments)
{
	struct line line = { PREFIX, sizeof(PREFIX) - 1 };

	vformat(append, &line, pattern, arguments);
	line.text[line.length++] = '\n';
	node_print(line.text, line.length);
}

void report(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	report_list(pattern, arguments);
	va_end(arguments);
}

static bool is_news(uint64_t key)
{
	static SHARED uint64_t reported[MOST_UNSUPPORTED];

	for (size_t index = 0; index < MOST_UNSUPPORTED; index++) {
		uint64_t there = 0;

		if (__atomic_compare_exchange_n(&reported[index], &there, key, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return true;
		if (there == key)
			break;
	}
	return false;
}

long unsupported(int error, const char *pattern, ...)
{
	char what[NAME_MAX];
	uint64_t key = 0;
	va_list arguments;

	va_start(arguments, pattern);
	vformat_string(what, sizeof(what), pattern, arguments);
	va_end(arguments);
	for (const char *next = what; *next; next++)
		key = (key ^ (uint8_t)*next) * FNV_PRIME;
	if (is_news(key))
		report("%s is not supported", what);
	return -error;
}

void give_up(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	report_list(pattern, arguments);
	va_end(arguments);
	node_exit(STATUS_CANNOT_RUN);
}
