/* SPDX-License-Identifier: BSD-2-Clause */
/* A lock that also keeps interrupts off, so that handlers other than the NMI's may take it. */
#ifndef CLOISTER_INMATE_SPINLOCK_H
#define CLOISTER_INMATE_SPINLOCK_H

#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>

struct spinlock {
	struct cpu *holder;
	bool interrupts_were_on;
};

static inline void spin_lock(struct spinlock *lock)
{
	bool interrupts_were_on = interrupts_save();

	while (!__sync_bool_compare_and_swap(&lock->holder, NULL, this_cpu()))
		cpu_relax();
	lock->interrupts_were_on = interrupts_were_on;
}

static inline void spin_unlock(struct spinlock *lock)
{
	bool interrupts_were_on = lock->interrupts_were_on;

	__atomic_store_n(&lock->holder, NULL, __ATOMIC_RELEASE);
	interrupts_restore(interrupts_were_on);
}

static inline bool spin_is_mine(const struct spinlock *lock)
{
	return __atomic_load_n(&lock->holder, __ATOMIC_RELAXED) == this_cpu();
}

#endif
