/* SPDX-License-Identifier: GPL-2.0-only */
/* The keys of a database that will expire, the earliest on top. */
#ifndef STORE_DATA_TIMERS_H
#define STORE_DATA_TIMERS_H

#include "data/table.h"

#define NEVER 0 /* as a time of expiry */

struct timer {
	int64_t due_ms;
	struct item *key;
};

/* All zeroes is empty. */
struct timers {
	struct timer *heap; /* from index 1 */
	size_t count, capacity;
};

static inline int64_t timers_due(const struct timers *timers, const struct item *key)
{
	return key->timer ? timers->heap[key->timer].due_ms : NEVER;
}

void timers_set(struct timers *timers, struct item *key, int64_t due_ms);
/* After the key has moved in memory. */
void timers_follow(struct timers *timers, struct item *key);
/* A key whose time has come, or NULL. */
struct item *timers_expired(const struct timers *timers, int64_t now_ms);
/* The size of the block that one more timer allocates, or 0. */
size_t timers_growth(const struct timers *timers);
/* Grows a large heap ahead of need, so that @more timers cannot run out of memory. */
bool timers_reserve(struct timers *timers, size_t more);
void timers_free(struct timers *timers);

#endif
