/* SPDX-License-Identifier: BSD-2-Clause */
/* What has arrived for an Internet socket, in one piece. All zeroes is an empty one. */
#ifndef LIBOS_INBOX_H
#define LIBOS_INBOX_H

#include "base/base.h"

#define SMALL_INBOX 2032 /* an empty inbox keeps a block of up to this size */

struct inbox {
	uint8_t *block;
	uint32_t start, count, size;
};

bool inbox_make_room(struct inbox *inbox, size_t size);
void inbox_clear(struct inbox *inbox);
/* Counts memory that unread bytes may take elsewhere, or with a minus no longer. */
void inboxes_charge(long bytes);
/* Whether unread bytes take so much of the cell's memory that no more should be let in. */
bool inboxes_are_over_budget(void);

static inline uint8_t *inbox_front(const struct inbox *inbox)
{
	return inbox->block + inbox->start;
}

/* Where the next `size` bytes go, or NULL. They count once they are added to `count`. */
static inline uint8_t *inbox_back(struct inbox *inbox, size_t size)
{
	if (inbox->start + inbox->count + size > inbox->size && !inbox_make_room(inbox, size))
		return NULL;
	return inbox_front(inbox) + inbox->count;
}

static inline void inbox_drop(struct inbox *inbox, size_t size)
{
	inbox->count -= size;
	inbox->start = inbox->count ? inbox->start + size : 0;
	if (!inbox->count && inbox->size > SMALL_INBOX)
		inbox_clear(inbox);
}

#endif
