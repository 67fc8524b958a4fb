// SPDX-License-Identifier: BSD-2-Clause
/* An inbox's block. Each core keeps one large block, which serves burst after burst. */
#include "base/lock.h"
#include "memory/frames.h"
#include "sockets/inbox.h"

#define SMALLEST_INBOX 240
#define HEAP_OVERHEAD  16 /* with it the sizes are powers of two */
#define BUDGET_DIVISOR 8  /* of the cell's memory */

static struct inbox spare;
static SHARED uint64_t charged; /* not for small blocks, so that cores seldom meet here */

void inboxes_charge(long bytes)
{
	__atomic_fetch_add(&charged, bytes, __ATOMIC_RELAXED);
}

/* They never take more than they leave, however much the program has. */
bool inboxes_are_over_budget(void)
{
	return charged > frames_total_bytes() / BUDGET_DIVISOR || !frames_have_room(charged);
}

static void give_block(const struct inbox *inbox)
{
	if (inbox->size > SMALL_INBOX)
		inboxes_charge(-(long)inbox->size);
	heap_give(inbox->block);
}

APART void inbox_clear(struct inbox *inbox)
{
	if (inbox->size > MAX(spare.size, SMALL_INBOX)) {
		give_block(&spare);
		spare = (struct inbox){ .block = inbox->block, .size = inbox->size };
	} else {
		give_block(inbox);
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
	if (taken.block && taken.size > SMALL_INBOX)
		inboxes_charge(taken.size);
	return taken;
}

APART bool inbox_make_room(struct inbox *inbox, size_t size)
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
