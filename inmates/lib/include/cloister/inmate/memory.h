/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's memory, and an allocator of pages that never frees. Any CPU may call these. */
#ifndef CLOISTER_INMATE_MEMORY_H
#define CLOISTER_INMATE_MEMORY_H

#include <stddef.h>
#include <cloister/types.h>

/* The bytes of RAM in the memory map. */
uint64_t memory_size(void);

/* Returns `count` contiguous zeroed pages of 4 KiB, or NULL. */
void *pages_alloc(size_t count);

/* The same, but the pages hold what they held. */
void *pages_take(size_t count);

/*
 * Maps the 2 MiB pages that cover a range one to one, with extra PTE_* bits, and flushes the
 * calling CPU's TLB. Returns false if there is no memory for the tables. One CPU at a time.
 */
bool memory_map(gpa_t start, uint64_t size, uint64_t flags);

#endif
