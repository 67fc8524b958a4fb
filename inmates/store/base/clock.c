// SPDX-License-Identifier: GPL-2.0-only
/* The date, as an offset from the event loop's clock. */
#include <cloister/net.h>
#include <sys/time.h>

#include "base/clock.h"

static int64_t offset_us;

void clock_adjust(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	offset_us = now.tv_sec * US_PER_SECOND + now.tv_usec - (int64_t)net_now_us();
}

int64_t clock_us(void)
{
	return (int64_t)net_now_us() + offset_us;
}

int64_t clock_ms(void)
{
	return clock_us() / US_PER_MS;
}
