/* SPDX-License-Identifier: BSD-2-Clause */
/* The protocol of link-client and link-server. The compiler makes both sides from this list. */
#pragma once

#include <cloister/link-end.h>
#include <cloister/typed-calls.h>

// clang-format off
#define CALCULATOR(CALL, p) \
	CALL(p, 1, multiply, (uint64_t a, b;), (uint64_t product;))
// clang-format on

CLOISTER_DECLARE_CALLS(calculator, CALCULATOR)
