// SPDX-License-Identifier: GPL-2.0-only
/* A binary heap. Each key knows its place in it. */
#include "base/memory.h"
#include "data/timers.h"

#define MIN_CAPACITY 16
#define SPARSE	     8

static void place(struct timers *timers, size_t index, struct timer timer)
{
	timers->heap[index] = timer;
	timer.key->timer = index;
}

/* Puts @timer where it belongs, starting from the free place @index. */
static void settle(struct timers *timers, size_t index, struct timer timer)
{
	const struct timer *heap = timers->heap;

	for (; index > 1 && heap[index / 2].due_ms > timer.due_ms; index /= 2)
		place(timers, index, heap[index / 2]);
	for (size_t child; (child = 2 * index) <= timers->count; index = child) {
		child += child < timers->count && heap[child + 1].due_ms < heap[child].due_ms;
		if (heap[child].due_ms >= timer.due_ms)
			break;
		place(timers, index, heap[child]);
	}
	place(timers, index, timer);
}

static void resize(struct timers *timers, size_t size)
{
	timers->heap = data_resize(timers->heap, timers->capacity * sizeof(struct timer), size);
	timers->capacity = size / sizeof(struct timer);
}

size_t timers_growth(const struct timers *timers)
{
	if (timers->count + 1 < timers->capacity)
		return 0;
	return MAX(2 * timers->capacity, MIN_CAPACITY) * sizeof(struct timer);
}

bool timers_reserve(struct timers *timers, size_t more)
{
	size_t size = 2 * timers->capacity * sizeof(struct timer);

	if (timers->count < more || timers->count + more < timers->capacity)
		return true;
	if (!memory_has_block(size))
		return false;
	resize(timers, size);
	return true;
}

static void stop(struct timers *timers, struct item *key)
{
	struct timer last = timers->heap[timers->count--];

	if (last.key != key)
		settle(timers, key->timer, last);
	key->timer = 0;
	if (timers->capacity > MIN_CAPACITY && timers->count < timers->capacity / SPARSE)
		resize(timers, timers->capacity / 2 * sizeof(struct timer));
}

void timers_set(struct timers *timers, struct item *key, int64_t due_ms)
{
	if (due_ms == NEVER) {
		if (key->timer)
			stop(timers, key);
		return;
	}
	if (!key->timer && timers_growth(timers))
		resize(timers, timers_growth(timers));
	settle(timers, key->timer ? key->timer : ++timers->count, (struct timer){ due_ms, key });
}

void timers_follow(struct timers *timers, struct item *key)
{
	if (key->timer)
		timers->heap[key->timer].key = key;
}

struct item *timers_expired(const struct timers *timers, int64_t now_ms)
{
	return timers->count && timers->heap[1].due_ms < now_ms ? timers->heap[1].key : NULL;
}

void timers_free(struct timers *timers)
{
	data_free(timers->heap, timers->capacity * sizeof(struct timer));
	*timers = (struct timers){};
}
