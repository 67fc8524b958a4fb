// SPDX-License-Identifier: BSD-2-Clause
/* The library OS's own lines on the console. */
#include "node/node.h"

#define PREFIX "libos: "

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

void give_up(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	report_list(pattern, arguments);
	va_end(arguments);
	node_exit(STATUS_CANNOT_RUN);
}
