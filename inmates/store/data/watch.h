/* SPDX-License-Identifier: GPL-2.0-only */
/* Notices changes to keys, for WATCH and for commands that block. */
#ifndef STORE_DATA_WATCH_H
#define STORE_DATA_WATCH_H

#include "base/buffer.h"
#include "data/keyspace.h"

/* All zeroes watches nothing. */
struct watches {
	struct buffer list;
};

/* Set whenever a watched key changes. */
extern bool watch_fired;

/* False if there is no memory for it. @key is in the bank that clients see. */
bool watches_add(struct watches *watches, const struct key *key);
/* Whether any was written since, or has gone. */
bool watches_changed(const struct watches *watches);
void watches_clear(struct watches *watches);

void watch_touch(const struct key *key);
void watch_touch_all(void);

#endif
