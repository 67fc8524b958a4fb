// SPDX-License-Identifier: BSD-2-Clause
/* The sentence that goes with a thread's last failure. */
#include <caladan.h>
#include <stdarg.h>
#include <stdio.h>

#include "error.h"

#define SENTENCE_SIZE 512

static __thread char sentence[SENTENCE_SIZE];

const char *caladan_error(void)
{
	return sentence;
}

void caladan_set_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
}
