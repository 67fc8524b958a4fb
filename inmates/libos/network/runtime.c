// SPDX-License-Identifier: BSD-2-Clause
/* What the stack needs of a C library, and the memory for its frames. */
#include <sys/random.h>

#include "memory/frames.h"
#include "network/internal.h"
#include "program/program.h"

#define MOST_SURPLUS 512

_Static_assert(FRAME_BLOCK_SIZE == FRAME_SIZE, "a block is a frame of memory");

void *malloc(size_t size)
{
	return heap_take(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return heap_take(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
	return heap_grow(ptr, size);
}

void free(void *ptr)
{
	heap_give(ptr);
}

ssize_t getrandom(void *buffer, size_t length, unsigned int flags)
{
	(void)flags;
	random_fill(buffer, length);
	return length;
}

int *__errno_location(void)
{
	static int value;

	return &value;
}

/* Only a lack of memory is left to complain of, and the callers report that. */
int net_complain(int error, const char *format, ...)
{
	(void)format;
	return -error;
}

/*
 * In a one-way stream one core takes frames and another gives them back. They return through this
 * list, which is only ever pushed onto or taken whole, so that neither needs the allocator's lock.
 */
static SHARED struct frame *surplus;
static SHARED unsigned int surplus_count;

void *host_take_block(void)
{
	static struct frame *taken;
	struct frame *frame = taken;
	gpa_t fresh;

	if (!frame && __atomic_load_n(&surplus, __ATOMIC_RELAXED)) {
		__atomic_store_n(&surplus_count, 0, __ATOMIC_RELAXED);
		frame = __atomic_exchange_n(&surplus, NULL, __ATOMIC_ACQUIRE);
	}
	if (frame) {
		taken = frame->next;
		return frame;
	}
	fresh = frames_take(1);
	return fresh ? frames_pointer(fresh) : NULL;
}

/* Borrowed memory must be able to go back to the cell. */
void host_give_block(void *block)
{
	struct frame *frame = block;

	if (core_count == 1 || frames_is_borrowed(frames_address(block)) ||
	    __atomic_load_n(&surplus_count, __ATOMIC_RELAXED) >= MOST_SURPLUS) {
		frames_give(frames_address(block), 1);
		return;
	}
	__atomic_fetch_add(&surplus_count, 1, __ATOMIC_RELAXED);
	frame->next = __atomic_load_n(&surplus, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&surplus, &frame->next, frame, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		continue;
}
