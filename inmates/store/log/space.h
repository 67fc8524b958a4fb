/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides whether there is room for a write, in memory and in the log, before it changes anything.
 *
 * The log always keeps enough free to finish a pass of compaction, and the data is held to what
 * lets a pass free some. So the log never really fills, and keys can always be deleted.
 */
#ifndef STORE_LOG_SPACE_H
#define STORE_LOG_SPACE_H

#include "base/bytes.h"

#define SPACE_MIN_LOG (3 * MIB)

enum growth {
	MAY_GROW,
	ONLY_SHRINKS,
};

/* The most data that this log can hold. */
size_t space_disk_limit(void);
void space_start(void);
/*
 * Promises the open transaction @size bytes more, and returns NULL; or returns the error for the
 * client. It may compact first, if the transaction has no record yet.
 */
const char *space_admit(size_t size, enum growth growth);
/* Begins or advances a pass of compaction, if that is due. */
void space_maintain(void);

extern const char out_of_memory[];

#endif
