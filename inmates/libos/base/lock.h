/* SPDX-License-Identifier: BSD-2-Clause */
/* For the little that cores have in common. The holder of a lock neither sleeps nor visits. */
#ifndef LIBOS_LOCK_H
#define LIBOS_LOCK_H

#include "base/base.h"

/* A variable of which there is one for all cores. */
#define SHARED __attribute__((section(".data.shared")))

/* All zeroes is a free one. */
struct lock {
	uint32_t held;
};

/* One round, of so many so far, of waiting for another core. */
void node_relax(unsigned int rounds);

void lock_contend(struct lock *lock);

static inline void lock_take(struct lock *lock)
{
	if (__builtin_expect(__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE), false))
		lock_contend(lock);
}

static inline void lock_give(struct lock *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

/* For a holder that follows the program's pointers, and so may be abandoned. One at a time. */
extern struct lock *exposed_lock;

static inline void lock_take_exposed(struct lock *lock)
{
	lock_take(lock);
	exposed_lock = lock;
}

static inline void lock_give_exposed(struct lock *lock)
{
	exposed_lock = NULL;
	lock_give(lock);
}

/*
 * Any core serves its own page faults, so the regions and the page trees have a lock. This holds it
 * to the end of the block. A core may take it again, as it does in a fault within a call.
 */
#define GUARD_MEMORY __attribute__((cleanup(memory_unlock), unused)) bool guard = memory_lock()

bool memory_lock(void);
void memory_unlock(const bool *guard);
/* Gives up what an abandoned call holds. */
void locks_abandon(void);

#endif
