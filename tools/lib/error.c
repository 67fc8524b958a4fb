// SPDX-License-Identifier: GPL-2.0-only
/* Builds and prints the sentence that a failure shows. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "error.h"
#include "text.h"

void error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}

void error_prefix(struct error *error, const char *context)
{
	struct error cause = *error;

	error_set(error, "%s: %s", context, cause.text);
}

void notice(const char *format, ...)
{
	char text[2 * ERROR_SIZE];
	struct buffer safe = { 0 };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_escape(text, &safe);
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, buffer_string(&safe));
	buffer_free(&safe);
}
