// SPDX-License-Identifier: GPL-2.0-only
/* Builds the sentence that a failure shows. */
#include <stdarg.h>
#include <stdio.h>

#include "error.h"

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
