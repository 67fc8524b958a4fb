/* SPDX-License-Identifier: BSD-2-Clause */
/* What programs on the core kernel and the library OS do alike. */
#pragma once

#include <cloister/core/program.h>

#include "directory.h"

#define LINK_WINDOW_SIZE (CLOISTER_CONSOLE_ADDRESS - CLOISTER_LINKS_START)

static inline uint64_t link_deadline(uint64_t timeout)
{
	uint64_t deadline;

	return __builtin_add_overflow(clock_now(), timeout, &deadline) ? CORE_FOREVER : deadline;
}

static inline cap_t link_pin_capability(uint32_t pin)
{
	return CAP_LINK_PINS + pin - CLOISTER_FIRST_LINK_PIN;
}
