// SPDX-License-Identifier: GPL-2.0-only
/* Counts the data's memory, and rides out a heap that is full of gaps. */
#include <err.h>
#include <stdlib.h>

#include "base/memory.h"

#define MAX_VALUE     (512 * MIB)
#define SMALL_BLOCK   (64 * KIB)
#define BALLAST_SHARE 32
#define BUFFER_SHARE  5

struct memory memory;

/* Given back when the heap runs out below the limit, so that the write under way can end. */
static void *ballast;
static size_t ballast_size;

void memory_divide(size_t total)
{
	memory.data_limit = total / 3 * 2;
	memory.buffer_limit = total / BUFFER_SHARE;
	memory.max_value = MIN(memory.buffer_limit / 2, MAX_VALUE);
	ballast_size = total / BALLAST_SHARE;
	free(ballast);
	ballast = malloc(ballast_size);
}

bool memory_has_block(size_t size)
{
	void *volatile block;
	bool found;

	if (!ballast)
		ballast = malloc(ballast_size);
	if (size <= SMALL_BLOCK || !ballast)
		return ballast;
	block = malloc(size);
	found = block;
	free(block);
	return found;
}

static OUT_OF_LINE void *resize_with_ballast(void *block, size_t size)
{
	free(ballast);
	ballast = NULL;
	block = realloc(block, size);
	if (!block)
		errx(EXIT_FAILURE, "no memory is left after %zu MiB of data; give the store more",
		     memory.data / MIB);
	return block;
}

void *data_try_allocate(size_t size)
{
	void *block = malloc(size);

	if (block)
		memory.data += memory_cost(size);
	return block;
}

void *data_allocate(size_t size)
{
	memory.data += memory_cost(size);
	return malloc(size) ?: resize_with_ballast(NULL, size);
}

void *data_resize(void *block, size_t old_size, size_t size)
{
	memory.data += memory_cost(size) - (block ? memory_cost(old_size) : 0);
	return realloc(block, size) ?: resize_with_ballast(block, size);
}

void data_free(void *block, size_t size)
{
	if (block)
		memory.data -= memory_cost(size);
	free(block);
}
