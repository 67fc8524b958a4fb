// SPDX-License-Identifier: GPL-2.0-only
/* The accounts of timing.h. */
#include "timing.h"

static uint64_t spent[TIMING_PARTS], since;
static enum timing_part present;

void timing_start(void)
{
	since = clock_ns(CLOCK_MONOTONIC);
}

enum timing_part timing_enter(enum timing_part part)
{
	enum timing_part before = present;
	uint64_t now = since ? clock_ns(CLOCK_MONOTONIC) : 0;

	spent[present] += now - since;
	since = now;
	present = part;
	return before;
}

uint64_t timing_spent(enum timing_part part)
{
	return spent[part];
}
