/* SPDX-License-Identifier: BSD-2-Clause */
/* What Linux's clocks read, for the system calls and the vDSO alike. */
#ifndef LIBOS_CLOCKS_H
#define LIBOS_CLOCKS_H

#include <time.h>

#include "base/base.h"

#define NANOSECONDS 1000000000ULL /* in a second */
#define MILLISECOND 1000000ULL
#define MICROSECOND 1000ULL

static inline bool clock_is_wall(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

static inline bool clock_is_steady(clockid_t clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
	       clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

static inline struct timespec to_timespec(uint64_t time)
{
	return (struct timespec){ time / NANOSECONDS, time % NANOSECONDS };
}

static inline struct timeval to_timeval(uint64_t time)
{
	return (struct timeval){ time / NANOSECONDS, time % NANOSECONDS / MICROSECOND };
}

#endif
