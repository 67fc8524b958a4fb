/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Formatting and strings; they need nothing else from the library. Of <string.h> there are memchr,
 * memcmp, memcpy, memmove, memset, strchr, strcmp, strlen, strncmp, strnlen and strrchr, and of
 * <stdlib.h> strtoul.
 */
#ifndef CLOISTER_INMATE_TEXT_H
#define CLOISTER_INMATE_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define PRINTF_LIKE(pattern, first) __attribute__((format(printf, pattern, first)))

typedef void format_sink(void *context, char byte);

/*
 * Formats as C's printf does, with its flags, widths, precisions and sizes, for the conversions
 * c, d, i, o, p, s, u, x and X. Others come out as they were written. Returns the length.
 */
int vformat(format_sink *sink, void *context, const char *pattern, va_list arguments)
	PRINTF_LIKE(3, 0);

/* As C's snprintf and vsnprintf. */
int format_string(char *buffer, size_t size, const char *pattern, ...) PRINTF_LIKE(3, 4);
int vformat_string(char *buffer, size_t size, const char *pattern, va_list arguments)
	PRINTF_LIKE(3, 0);

#endif
