/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One walker for every kind of page table: the hypervisor's own, nested and IOMMU. Tables come out
 * of a store of zeroed frames and go only when the whole store does, so another CPU or a device can
 * walk them at any time. The caller checks that the store has enough, and flushes afterwards.
 */
#pragma once

#include "core/base.h"

#define TABLE_ENTRIES 512
#define ENTRY_ADDRESS MASK(51, 12)

enum level {
	LEVEL_FRAME = 1,
	LEVEL_PAGE,
	LEVEL_GIB,
	LEVEL_TOP,
};

enum rights {
	RIGHT_READ = 1,
	RIGHT_WRITE = 2,
	RIGHT_EXECUTE = 4,
	RIGHTS_DATA = RIGHT_READ | RIGHT_WRITE,
	RIGHTS_ALL = RIGHTS_DATA | RIGHT_EXECUTE,
};

/* Each kind of table has its address in the same bits, and an entry of 0 maps nothing. */
struct paging_format {
	uint64_t leaf, branch; /* the bits that every one has */
	uint64_t writable, executable, not_executable;
	/* Above the lowest level, either a leaf has a mark or a branch names the next level. */
	uint64_t large, next_level;
	uint64_t (*memory_type)(struct range range); /* more bits for a leaf; may be NULL */
	/* For a walker that does not snoop the caches; may be NULL. */
	void (*publish)(const void *start, size_t size);
	enum level largest_leaf;
};

struct frame_store {
	hpa_t next, end;
};

struct page_table {
	const struct paging_format *format;
	struct frame_store *store;
	uint64_t *top;
	enum level levels;
};

static inline uint64_t level_size(enum level level)
{
	return FRAME_SIZE << (9 * (level - LEVEL_FRAME));
}

static inline uint64_t frames_left(const struct frame_store *store)
{
	return (store->end - store->next) / FRAME_SIZE;
}

uint64_t paging_leaf(const struct paging_format *format, hpa_t address, enum rights rights,
		     enum level level);
uint64_t paging_branch(const struct paging_format *format, hpa_t table, enum level level);
bool paging_is_branch(const struct page_table *table, uint64_t entry, enum level level);

void *frames_take(struct frame_store *store, size_t bytes);

void paging_init(struct page_table *table, const struct paging_format *format, enum level levels,
		 struct frame_store *store);
/* The most frames that changing `size` bytes can take, with leaves no smaller than `leaves`. */
uint64_t paging_frames_needed(uint64_t size, enum level leaves);

/* Sets the one entry of that level, whatever it was. */
void paging_set(struct page_table *table, uint64_t address, enum level level, uint64_t entry);
/* Uses the largest leaves that fit. With no rights, it unmaps. */
void paging_map(struct page_table *table, uint64_t address, hpa_t to, uint64_t size,
		enum rights rights);

/* The entry at which a walk ends, at `*level` or above; that becomes its level. Takes no frames. */
uint64_t *paging_find(const struct page_table *table, uint64_t address, enum level *level);
/* Returns no rights where nothing is mapped. */
enum rights paging_translate(const struct page_table *table, uint64_t address, hpa_t *to);
