/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rules that a cell enforces on itself. They lie at the start of the buffers of a link of
 * CLOISTER_PROTOCOL_RULES, where root puts them before the cell starts, and new ones at any time.
 */
#pragma once

#include <cloister/link-rules.h>

#define CLOISTER_NIC_RULES_LINK	    "nic-rules"
#define CLOISTER_STORAGE_RULES_LINK "storage-rules"

struct cloister_own_rules {
	uint64_t changes; /* odd while root is writing */
	struct cloister_rules nic;
	struct cloister_disk_limits disk;
};

/* Updates a private copy, which starts as zeroes, and returns whether there was news. */
static inline bool cloister_own_rules_refresh(struct cloister_own_rules *copy,
					      const struct cloister_own_rules *shown)
{
	uint64_t changes = __atomic_load_n(&shown->changes, __ATOMIC_ACQUIRE);
	struct cloister_own_rules fresh;

	if (changes == copy->changes || changes % 2)
		return false;
	fresh = *shown;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (changes != __atomic_load_n(&shown->changes, __ATOMIC_RELAXED) ||
	    !cloister_rules_are_valid(&fresh.nic))
		return false;
	*copy = fresh;
	return true;
}
