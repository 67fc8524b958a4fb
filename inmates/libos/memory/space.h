/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Address spaces. The regions and the page trees are the truth; each core's page tables are a cache
 * of them, which a fault refills. Only the home core changes regions. After a fork two spaces have
 * the same private frames, mapped read-only, until one writes.
 */
#ifndef LIBOS_SPACE_H
#define LIBOS_SPACE_H

#include <sys/mman.h>

#include "base/lock.h"
#include "memory/regions.h"

/* Low addresses are left to the program's image, and to memory whose address is its physical one.
 */
#define SPACE_START   0x10000ULL
#define MOVABLE_IMAGE 0x555555400000ULL
#define BREAK_START   0x560000000000ULL
#define MAPPINGS_FROM 0x600000000000ULL
#define STACK_END     0x7c0000000000ULL
#define SPACE_END     0x7d0000000000ULL /* the library OS lies above */
#define STACK_SIZE    (8 * MIB)

enum fault_result {
	FAULT_RESOLVED,
	FAULT_UNMAPPED,
	FAULT_FORBIDDEN,
	FAULT_BEYOND_FILE,
	FAULT_NO_MEMORY,
};

struct space {
	struct region_list regions;
	struct page_tree private_frames; /* by virtual page number */
	unsigned int references;
	unsigned int number; /* of its page tables, on every core */
	uintptr_t program_break;
	bool lock_future;
	bool has_lodger; /* one reference is a hidden process's, which keeps only its own regions */
};

#define current_space OWNER_OF(mapped, struct space, regions)

/* These return NULL if there is no memory, or if there are too many. */
struct space *space_create(void);
struct space *space_fork(void);
void space_release(struct space *space);
/* Makes it this core's current one, on which all that follows works. */
void space_enter(struct space *space);

/* Puts the region in place of whatever is there. */
long space_add(const struct region *region);
long space_remove(uintptr_t start, uintptr_t end);
long space_protect(uintptr_t start, uintptr_t end, int protection);
/* Backs and maps all of the range that can be accessed. */
long space_populate(uintptr_t start, uintptr_t end);
/* Private pages start afresh. */
void space_discard(uintptr_t start, uintptr_t end);
/* Hands the private frames of one range to another, which has none. It does all or nothing,
 * under GUARD_MEMORY. */
bool space_move_frames(uintptr_t from, uintptr_t to, uint64_t size);
/* Unmaps that part of the contents wherever it is shared, before its pages are freed. */
void space_withdraw(const struct contents *contents, uint64_t start, uint64_t end);
/* `access` is one of PROT_*. */
enum fault_result space_fault(uintptr_t address, int access);
/* 0 where there is no page. */
gpa_t space_translate(uintptr_t address);

#endif
