// SPDX-License-Identifier: BSD-2-Clause
/* Small blocks come in powers of two from lists that only grow; the others are runs of frames. */
#include "memory/frames.h"

#define SMALLEST_ORDER 5
#define LARGEST_ORDER  11

struct block {
	size_t size; /* with this header */
	struct block *next_free;
};

static struct block *free_blocks[LARGEST_ORDER + 1];

static unsigned int order_of(size_t size)
{
	unsigned int order = SMALLEST_ORDER;

	while (1UL << order < size)
		order++;
	return order;
}

static void keep(struct block *block, unsigned int order)
{
	*block = (struct block){ 1UL << order, free_blocks[order] };
	free_blocks[order] = block;
}

static struct block *take_small(unsigned int order)
{
	struct block *block;

	if (!free_blocks[order]) {
		gpa_t frame = frames_take(1);

		for (size_t at = 0; frame && at < FRAME_SIZE; at += 1UL << order)
			keep(frames_pointer(frame + at), order);
	}
	block = free_blocks[order];
	if (block) {
		free_blocks[order] = block->next_free;
		memset(block + 1, 0, block->size - sizeof(*block));
	}
	return block;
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
		keep(header, order_of(header->size));
	else
		frames_give(frames_address(header), header->size / FRAME_SIZE);
}
