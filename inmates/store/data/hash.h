/* SPDX-License-Identifier: GPL-2.0-only */
/* The keyed hash of names. Clients do not know its secret, so they cannot choose collisions. */
#ifndef STORE_DATA_HASH_H
#define STORE_DATA_HASH_H

#include "base/bytes.h"

/* It stays with the log, because compaction notes its progress in the order of the hashes. */
extern uint64_t hash_secret[2];

uint32_t hash_of(struct bytes name);
/* Below @limit, which is not 0. */
uint64_t random_below(uint64_t limit);

#endif
