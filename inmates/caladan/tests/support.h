/* SPDX-License-Identifier: GPL-2.0-only */
/* What Caladan's tests share. */
#ifndef CALADAN_TESTS_SUPPORT_H
#define CALADAN_TESTS_SUPPORT_H

#include <caladan/simulator.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                                    \
	do {                                                               \
		int result_ = (call);                                      \
		if (result_)                                               \
			print_error("%d: %s\n", result_, caladan_error()); \
		assert_int_equal(result_, 0);                              \
	} while (0)

static inline struct caladan_status status_of(const struct caladan_log *log)
{
	struct caladan_status status;

	caladan_log_status(log, &status);
	return status;
}

#endif
