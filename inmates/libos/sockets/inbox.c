// SPDX-License-Identifier: BSD-2-Clause
/* An inbox's block. Each core keeps one large block, which serves burst after burst. */
#include "sockets/inbox.h"

#define SMALLEST_INBOX 240
#define HEAP_OVERHEAD  16 /* with it the sizes are powers of two */

static struct inbox spare;

void inbox_clear(struct inbox *inbox)
{
	if (inbox->size > MAX(spare.size, SMALL_INBOX)) {
		heap_give(spare.block);
		spare = (struct inbox){ .block = inbox->block, .size = inbox->size };
	} else {
		heap_give(inbox->block);
	}
	*inbox = (struct inbox){ 0 };
}

static struct inbox take_block(size_t needed)
{
	struct inbox taken = { .size = SMALLEST_INBOX };

	if (needed > SMALL_INBOX && needed <= spare.size) {
		taken = spare;
		spare = (struct inbox){ 0 };
		return taken;
	}
	while (taken.size < needed)
		taken.size = 2 * taken.size + HEAP_OVERHEAD;
	taken.block = heap_take(taken.size);
	return taken;
}

bool inbox_make_room(struct inbox *inbox, size_t size)
{
	size_t needed = inbox->count + size;
	struct inbox larger;

	/* No more is moved than was read since the last time. */
	if (needed <= inbox->size && inbox->start >= inbox->count) {
		memcpy(inbox->block, inbox_front(inbox), inbox->count);
		inbox->start = 0;
		return true;
	}
	larger = take_block(MAX(needed, inbox->size + 1));
	if (!larger.block)
		return false;
	larger.count = inbox->count;
	if (inbox->count)
		memcpy(larger.block, inbox_front(inbox), inbox->count);
	inbox_clear(inbox);
	*inbox = larger;
	return true;
}
