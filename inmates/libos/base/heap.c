// SPDX-License-Identifier: BSD-2-Clause
/*
 * Small blocks come in powers of two from lists that only grow; the others are runs of frames. Each
 * core has its own lists. One that frees more than it takes passes whole lists on to the others.
 */
#include "base/lock.h"
#include "memory/frames.h"

#define SMALLEST_ORDER 5
#define LARGEST_ORDER  11
#define BATCH	       256 /* blocks in a list that is passed on */

struct block {
	size_t size; /* with this header */
	struct block *next_free;
};

/* The first block of a list that has been passed on. */
struct batch {
	struct block block;
	struct batch *next;
};

static struct shelf {
	struct block *blocks;
	unsigned int count;
} shelves[LARGEST_ORDER + 1];

static SHARED struct batch *batches[LARGEST_ORDER + 1];
static SHARED struct lock batches_lock;

static unsigned int order_of(size_t size)
{
	return CHAR_BIT * sizeof(size) - __builtin_clzl(MAX(size, 1UL << SMALLEST_ORDER) - 1);
}

static void keep(struct block *block, unsigned int order)
{
	*block = (struct block){ 1UL << order, shelves[order].blocks };
	shelves[order].blocks = block;
	shelves[order].count++;
}

static void pass_batch_on(unsigned int order)
{
	struct shelf *shelf = &shelves[order];
	struct batch *batch = (struct batch *)shelf->blocks;
	struct block *last = shelf->blocks;

	for (unsigned int count = 1; count < BATCH; count++)
		last = last->next_free;
	*shelf = (struct shelf){ last->next_free, shelf->count - BATCH };
	last->next_free = NULL;
	lock_take(&batches_lock);
	batch->next = batches[order];
	batches[order] = batch;
	lock_give(&batches_lock);
}

static void restock(unsigned int order)
{
	struct batch *batch;
	gpa_t frame;

	lock_take(&batches_lock);
	batch = batches[order];
	batches[order] = batch ? batch->next : NULL;
	lock_give(&batches_lock);
	if (batch) {
		shelves[order] = (struct shelf){ &batch->block, BATCH };
		return;
	}
	frame = frames_take(1);
	for (size_t at = 0; frame && at < FRAME_SIZE; at += 1UL << order)
		keep(frames_pointer(frame + at), order);
}

static struct block *take_small(unsigned int order)
{
	struct shelf *shelf = &shelves[order];
	struct block *block;

	if (!shelf->blocks)
		restock(order);
	block = shelf->blocks;
	if (block) {
		*shelf = (struct shelf){ block->next_free, shelf->count - 1 };
		memset(block + 1, 0, block->size - sizeof(*block));
	}
	return block;
}

static void give_small(struct block *block, unsigned int order)
{
	keep(block, order);
	if (shelves[order].count == 2 * BATCH)
		pass_batch_on(order);
}

static struct block *take_run(size_t size)
{
	gpa_t run = frames_take(size / FRAME_SIZE);
	struct block *block = run ? frames_pointer(run) : NULL;

	if (block)
		block->size = size;
	return block;
}

void *heap_take(size_t size)
{
	struct block *block;

	size += sizeof(*block);
	block = size <= 1UL << LARGEST_ORDER ? take_small(order_of(size))
					     : take_run(align_up(size, FRAME_SIZE));
	return block ? block + 1 : NULL;
}

void *heap_grow(void *block, size_t size)
{
	void *grown = heap_take(size);

	if (grown && block) {
		memcpy(grown, block, ((struct block *)block)[-1].size - sizeof(struct block));
		heap_give(block);
	}
	return grown;
}

void heap_give(void *block)
{
	struct block *header = block;

	if (!header)
		return;
	header--;
	if (header->size < FRAME_SIZE)
		give_small(header, order_of(header->size));
	else
		frames_give(frames_address(header), header->size / FRAME_SIZE);
}
