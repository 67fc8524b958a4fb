/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef CALADAN_ERROR_H
#define CALADAN_ERROR_H

#include <errno.h>

/* Sets the sentence that caladan_error() gives. */
void caladan_set_error(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Sets it, and is -code. */
#define fail(code, ...)                         \
	({                                      \
		int code_ = (code);             \
		caladan_set_error(__VA_ARGS__); \
		code_ > 0 ? -code_ : -EIO;      \
	})

#define fail_memory() fail(ENOMEM, "out of memory")

#endif
