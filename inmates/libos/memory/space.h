/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's address space. The regions and the page trees are the truth; the node's page
 * tables are a cache of them, which a fault refills.
 */
#ifndef LIBOS_SPACE_H
#define LIBOS_SPACE_H

#include <sys/mman.h>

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

/* Puts the region in place of whatever is there. */
long space_add(const struct region *region);
long space_remove(uintptr_t start, uintptr_t end);
long space_protect(uintptr_t start, uintptr_t end, int protection);
/* Backs and maps all of the range that can be accessed. */
long space_populate(uintptr_t start, uintptr_t end);
/* Private pages start afresh. */
void space_discard(uintptr_t start, uintptr_t end);
/* Hands the private frames of one range to another, which has none. It does all or nothing. */
bool space_move_frames(uintptr_t from, uintptr_t to, uint64_t size);
/* Unmaps that part of the contents wherever it is shared, before its pages are freed. */
void space_withdraw(const struct contents *contents, uint64_t start, uint64_t end);
/* `access` is one of PROT_*. */
enum fault_result space_fault(uintptr_t address, int access);
/* 0 where there is no page. */
gpa_t space_translate(uintptr_t address);

#endif
