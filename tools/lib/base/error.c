// SPDX-License-Identifier: GPL-2.0-only
/* Builds and prints the sentence that a failure shows. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "text.h"

#define KEPT_END (ERROR_SIZE / 8)

/* A sentence that quotes too much loses its middle, since the cause comes last. */
void error_set(struct error *error, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		abort();
	if (length < ERROR_SIZE)
		memcpy(error->text, text, length + 1);
	else
		snprintf(error->text, ERROR_SIZE, "%.*s...%s", KEPT_END, text,
			 text + length - KEPT_END);
	free(text);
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
