/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The store's memory, in two accounts so that neither can starve the other: the data, and buffers
 * for what passes through. A write is checked against the limit before it starts (log/space.h),
 * and then its allocations cannot fail.
 */
#ifndef STORE_BASE_MEMORY_H
#define STORE_BASE_MEMORY_H

#include "base/bytes.h"

struct memory {
	size_t data, data_limit;
	size_t buffers, buffer_limit;
	size_t max_value;
};

extern struct memory memory;

/* Divides @total among the accounts, and leaves some for the allocator's gaps. */
void memory_divide(size_t total);
/* Whether the allocator could give @size bytes in one piece. */
bool memory_has_block(size_t size);

/* What glibc takes for @size bytes: a word in front, and whole units. */
static inline size_t memory_cost(size_t size)
{
	const size_t unit = 16;

	return MAX(roundup(size + sizeof(size_t), unit), 2 * unit);
}

void *data_allocate(size_t size);
void *data_try_allocate(size_t size);
void *data_resize(void *block, size_t old_size, size_t size);
void data_free(void *block, size_t size);

#endif
