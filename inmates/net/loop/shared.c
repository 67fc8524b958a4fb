// SPDX-License-Identifier: BSD-2-Clause
/* What a device needs of the program, with the event loop or without. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>

#include "backend.h"

int net_epoll = -1;

int net_complain(int error, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	return -error;
}
