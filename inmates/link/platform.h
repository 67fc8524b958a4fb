/* SPDX-License-Identifier: BSD-2-Clause */
/* What links need from the place where the program runs: device.c on Linux, else directory.c. */
#pragma once

#include <cloister/link-end.h>

/* The longest sleep of one who waits for a link to be made, since that bell has many listeners. */
#define LINK_SEARCH_NS 100000000ULL

bool link_matches(const struct cloister_link *about, struct link_query query);

/* Claims a link, and joins its session. */
bool link_take(struct link_end *end, struct link_query query);
bool link_is_gone(const struct link_end *end);
/* Differs from what it was when links may have come or gone. It is never 0. */
uint64_t link_changes(void);
uint64_t link_clock(void);
/* link_sleep() with the result ends at once if one of these has rung since. */
uint32_t link_arm(struct link_end *ends, unsigned int count);
/* May end early. */
void link_sleep(struct link_end *ends, unsigned int count, uint32_t armed, uint64_t timeout);
