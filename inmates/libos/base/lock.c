// SPDX-License-Identifier: BSD-2-Clause
/* The locks that a call may hold when a bad pointer abandons it. */
#include "base/lock.h"

struct lock *exposed_lock;

static SHARED struct lock memory;
static unsigned int memory_depth;

/* It only reads while it waits, so that the holder keeps the cache line. */
APART void lock_contend(struct lock *lock)
{
	unsigned int rounds = 0;

	do
		node_relax(rounds++);
	while (__atomic_load_n(&lock->held, __ATOMIC_RELAXED) ||
	       __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE));
}

bool memory_lock(void)
{
	if (!memory_depth++)
		lock_take(&memory);
	return true;
}

void memory_unlock(const bool *guard)
{
	(void)guard;
	if (!--memory_depth)
		lock_give(&memory);
}

void locks_abandon(void)
{
	if (exposed_lock)
		lock_give_exposed(exposed_lock);
	if (memory_depth)
		lock_give(&memory);
	memory_depth = 0;
}
