// SPDX-License-Identifier: BSD-2-Clause
/* Futexes, told apart by virtual address. No thread runs between a check and its sleep. */
#include <linux/futex.h>

#include "threads/thread.h"

struct waiter {
	struct list link;
	const uint32_t *word;
	uint32_t bits;
	struct thread *thread;
};

static struct list waiters = EMPTY_LIST(waiters);

static long wait(const uint32_t *word, uint32_t expected, uint32_t bits, uint64_t deadline)
{
	struct waiter waiter = { .word = word, .bits = bits, .thread = current };
	long result = 0;

	if (*word != expected)
		return -EAGAIN;
	list_add_before(&waiters, &waiter.link);
	while (!result && list_holds(&waiter.link))
		result = thread_sleep(deadline);
	if (!list_holds(&waiter.link))
		return 0;
	list_remove(&waiter.link);
	return result == -EINTR && deadline == NEVER ? -ERESTARTABLE : result;
}

static long wake(const uint32_t *word, int count, uint32_t bits)
{
	long woken = 0;

	for_each_item(waiter, &waiters, struct waiter, link) {
		if (woken < count && waiter->word == word && waiter->bits & bits) {
			list_remove(&waiter->link);
			thread_wake(waiter->thread);
			woken++;
		}
	}
	return woken;
}

long futex_wake(const uint32_t *word, int count)
{
	return wake(word, count, FUTEX_BITSET_MATCH_ANY);
}

static long requeue(const uint32_t *from, const uint32_t *to, int count)
{
	long moved = 0;

	for_each_item(waiter, &waiters, struct waiter, link) {
		if (moved < count && waiter->word == from) {
			waiter->word = to;
			moved++;
		}
	}
	return moved;
}

static long wait_until(const uint32_t *word, int operation, uint32_t expected,
		       const struct timespec *time, uint32_t bits)
{
	clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	long until = time ? from_timespec(time) : 0;

	if (until < 0 || !bits)
		return -EINVAL;
	return wait(word, expected, bits, time ? deadline_at(clock, until) : NEVER);
}

long sys_futex(const uint32_t *word, int operation, int value, const struct timespec *time,
	       const uint32_t *other, uint32_t third)
{
	int command = operation & FUTEX_CMD_MASK;
	uint64_t deadline;
	long woken;

	if ((uintptr_t)word % sizeof(*word))
		return -EINVAL;
	switch (command) {
	case FUTEX_WAIT:
		return deadline_from_timeout(time, &deadline)
			       ?: wait(word, value, FUTEX_BITSET_MATCH_ANY, deadline);
	case FUTEX_WAIT_BITSET:
		return wait_until(word, operation, value, time, third);
	case FUTEX_WAKE:
		return futex_wake(word, value);
	case FUTEX_WAKE_BITSET:
		return third ? wake(word, value, third) : -EINVAL;
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		if (command == FUTEX_CMP_REQUEUE && *word != third)
			return -EAGAIN;
		woken = futex_wake(word, value);
		return woken + requeue(word, other, (intptr_t)time);
	default:
		return -ENOSYS;
	}
}
