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

static inline void lock_take(struct lock *lock)
{
	for (unsigned int rounds = 0; __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);)
		node_relax(rounds++);
}

static inline void lock_give(struct lock *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

#endif
