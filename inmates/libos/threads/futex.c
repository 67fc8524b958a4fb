// SPDX-License-Identifier: BSD-2-Clause
/* Futexes. Their waiters are in a hash table with a lock for each bucket, for all cores. */
#include <linux/futex.h>

#include "memory/space.h"
#include "program/program.h"
#include "threads/thread.h"

#define BUCKET_BITS 8
#define GOLDEN	    0x9e3779b97f4a7c15ULL

/* An address in a space or, for memory that processes may share, a physical one in none. */
struct key {
	const struct space *space;
	uintptr_t address;
};

struct waiter {
	struct list link;
	struct key key;
	uint32_t bits;
	struct thread *thread;
};

static SHARED struct __attribute__((aligned(64))) bucket {
	struct lock lock;
	struct list waiters;
} buckets[1 << BUCKET_BITS];

void futexes_init(void)
{
	for (size_t index = 0; index < COUNT_OF(buckets); index++)
		list_init(&buckets[index].waiters);
}

static struct key shared_key(const volatile uint32_t *word)
{
	GUARD_MEMORY;
	const struct region *region = region_at((uintptr_t)word);

	if (!region || region->backing != BACKING_SHARED)
		return (struct key){ current_space, (uintptr_t)word };
	(void)*word; /* gives it a page */
	return (struct key){ NULL, space_translate((uintptr_t)word) };
}

static struct key key_of(const uint32_t *word, int operation)
{
	return operation & FUTEX_PRIVATE_FLAG ? (struct key){ current_space, (uintptr_t)word }
					      : shared_key(word);
}

static struct bucket *bucket_of(struct key key)
{
	return &buckets[key.address * GOLDEN >> (CHAR_BIT * sizeof(key.address) - BUCKET_BITS)];
}

static long wait(const uint32_t *word, int operation, uint32_t expected, uint32_t bits,
		 uint64_t deadline)
{
	struct waiter waiter = { .key = key_of(word, operation), .bits = bits, .thread = current };
	struct bucket *bucket = bucket_of(waiter.key);
	long result = -EAGAIN;

	lock_take_exposed(&bucket->lock);
	if (__atomic_load_n(word, __ATOMIC_RELAXED) == expected) {
		list_add_before(&bucket->waiters, &waiter.link);
		result = 0;
	}
	lock_give_exposed(&bucket->lock);
	if (result)
		return result;
	while (!result && list_holds(&waiter.link))
		result = thread_sleep(deadline);
	lock_take(&bucket->lock);
	result = list_holds(&waiter.link) ? result : 0;
	list_remove(&waiter.link);
	lock_give(&bucket->lock);
	return result == -EINTR && deadline == NEVER ? -ERESTARTABLE : result;
}

static long wake(struct key key, long count, uint32_t bits)
{
	struct bucket *bucket = bucket_of(key);
	long woken = 0;

	lock_take(&bucket->lock);
	for_each_item(waiter, &bucket->waiters, struct waiter, link) {
		if (waiter->key.address != key.address || waiter->key.space != key.space ||
		    !(waiter->bits & bits))
			continue;
		list_remove(&waiter->link);
		thread_wake(waiter->thread);
		if (++woken >= count)
			break;
	}
	lock_give(&bucket->lock);
	return woken;
}

long futex_wake(const uint32_t *word, int count)
{
	return wake(shared_key(word), count, FUTEX_BITSET_MATCH_ANY);
}

static long wait_until(const uint32_t *word, int operation, uint32_t expected,
		       const struct timespec *time, uint32_t bits)
{
	clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	long until = time ? from_timespec(time) : 0;

	if (until < 0 || !bits)
		return -EINVAL;
	return wait(word, operation, expected, bits, time ? deadline_at(clock, until) : NEVER);
}

long sys_futex(const uint32_t *word, int operation, int value, const struct timespec *time,
	       const uint32_t *other, uint32_t third)
{
	int command = operation & FUTEX_CMD_MASK;
	uint64_t deadline;

	(void)other;
	if ((uintptr_t)word % sizeof(*word))
		return -EINVAL;
	switch (command) {
	case FUTEX_WAIT:
		return deadline_from_timeout(time, &deadline)
			       ?: wait(word, operation, value, FUTEX_BITSET_MATCH_ANY, deadline);
	case FUTEX_WAIT_BITSET:
		return wait_until(word, operation, value, time, third);
	case FUTEX_WAKE:
		return wake(key_of(word, operation), value, FUTEX_BITSET_MATCH_ANY);
	case FUTEX_WAKE_BITSET:
		return third ? wake(key_of(word, operation), value, third) : -EINVAL;
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		if (command == FUTEX_CMP_REQUEUE && *word != third)
			return -EAGAIN;
		/* Those to be moved are woken too, which any waiter has to expect. */
		return wake(key_of(word, operation), (long)value + (int)(intptr_t)time,
			    FUTEX_BITSET_MATCH_ANY);
	default:
		return unsupported(ENOSYS, "the futex operation %d", command);
	}
}
