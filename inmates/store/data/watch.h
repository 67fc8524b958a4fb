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

/* The first key with a line that has been written since watch_serve_lines(), or NULL. */
extern struct item *watch_fired;

/* False if there is no memory for it. @key is in the bank that clients see. */
bool watches_add(struct watches *watches, const struct key *key);
/* Whether any was written since, or has gone. */
bool watches_changed(const struct watches *watches);
void watches_clear(struct watches *watches);

/* Puts @owner at the end of each key's line, until watches_clear(). Add no more keys after this. */
void watches_line_up(struct watches *watches, void *owner);
/* Wakes the first in each written key's line for as long as the key exists. That one has to leave
 * it. */
void watch_serve_lines(void (*wake)(void *owner));

void watch_touch(const struct key *key);
void watch_touch_all(void);

#endif
