// SPDX-License-Identifier: GPL-2.0-only
/* The page-table walker. */
#include "core/paging.h"

void *frames_take(struct frame_store *store, size_t bytes)
{
	void *frames = own_memory(store->next);

	store->next += ROUND_UP(bytes, FRAME_SIZE);
	if (store->next > store->end)
		__builtin_trap();
	return frames;
}

static void publish(const struct page_table *table, const void *start, size_t size)
{
	if (table->format->publish)
		table->format->publish(start, size);
}

static void store_entry(const struct page_table *table, uint64_t *slot, uint64_t entry)
{
	STORE(*slot, entry);
	publish(table, slot, sizeof(*slot));
}

void paging_init(struct page_table *table, const struct paging_format *format, enum level levels,
		 struct frame_store *store)
{
	*table = (struct page_table){ format, store, frames_take(store, FRAME_SIZE), levels };
	publish(table, table->top, FRAME_SIZE);
}

uint64_t paging_frames_needed(uint64_t size, enum level leaves)
{
	uint64_t frames = 0;

	/* A range can reach into one more table at each end than it fills. */
	for (enum level level = leaves + 1; level <= LEVEL_TOP; level++)
		frames += size / level_size(level) + 2;
	return frames;
}

uint64_t paging_leaf(const struct paging_format *format, hpa_t address, enum rights rights,
		     enum level level)
{
	struct range range = { address, address + level_size(level) };

	return address | format->leaf | (level > LEVEL_FRAME ? format->large : 0) |
	       (rights & RIGHT_WRITE ? format->writable : 0) |
	       (rights & RIGHT_EXECUTE ? format->executable : format->not_executable) |
	       (format->memory_type ? format->memory_type(range) : 0);
}

uint64_t paging_branch(const struct paging_format *format, hpa_t table, enum level level)
{
	return table | format->branch | (level - 1) * (format->next_level & -format->next_level);
}

bool paging_is_branch(const struct page_table *table, uint64_t entry, enum level level)
{
	return entry && level > LEVEL_FRAME &&
	       (entry & (table->format->large | table->format->next_level)) != table->format->large;
}

static enum rights rights_of(const struct paging_format *format, uint64_t leaf)
{
	bool runs = (leaf & (format->executable | format->not_executable)) == format->executable;

	return RIGHT_READ | (leaf & format->writable ? RIGHT_WRITE : 0) |
	       (runs ? RIGHT_EXECUTE : 0);
}

uint64_t *paging_find(const struct page_table *table, uint64_t address, enum level *level)
{
	uint64_t *entries = table->top;

	for (enum level at = table->levels;; at--) {
		uint64_t *slot = &entries[address / level_size(at) % TABLE_ENTRIES];
		uint64_t entry = LOAD(*slot);

		if (at <= *level || !paging_is_branch(table, entry, at)) {
			*level = at;
			return slot;
		}
		entries = own_memory(entry & ENTRY_ADDRESS);
	}
}

/* Puts a table that maps just the same in the place of a leaf or a hole. */
static void split(struct page_table *table, uint64_t *slot, enum level level)
{
	const struct paging_format *format = table->format;
	uint64_t *entries = frames_take(table->store, FRAME_SIZE);

	for (unsigned int i = 0; *slot && i < TABLE_ENTRIES; i++)
		entries[i] =
			paging_leaf(format, (*slot & ENTRY_ADDRESS) + i * level_size(level - 1),
				    rights_of(format, *slot), level - 1);
	publish(table, entries, FRAME_SIZE);
	store_entry(table, slot, paging_branch(format, own_address(entries), level));
}

static uint64_t *reach(struct page_table *table, uint64_t address, enum level level)
{
	for (;;) {
		enum level found = level;
		uint64_t *slot = paging_find(table, address, &found);

		if (found == level)
			return slot;
		split(table, slot, found);
	}
}

void paging_set(struct page_table *table, uint64_t address, enum level level, uint64_t entry)
{
	store_entry(table, reach(table, address, level), entry);
}

void paging_map(struct page_table *table, uint64_t address, hpa_t to, uint64_t size,
		enum rights rights)
{
	while (size) {
		enum level level = table->format->largest_leaf;
		uint64_t *slot;

		while (level > LEVEL_FRAME &&
		       ((address | to) % level_size(level) || size < level_size(level)))
			level--;
		/* A table that is there stays, or splitting again would take another frame. */
		while (slot = reach(table, address, level), paging_is_branch(table, *slot, level))
			level--;
		store_entry(table, slot,
			    rights ? paging_leaf(table->format, to, rights, level) : 0);
		address += level_size(level);
		to += level_size(level);
		size -= level_size(level);
	}
}

enum rights paging_translate(const struct page_table *table, uint64_t address, hpa_t *to)
{
	enum level level;
	uint64_t entry;

	if (address >= level_size(table->levels + 1))
		return 0;
	do { /* again if another CPU split the leaf meanwhile */
		level = LEVEL_FRAME;
		entry = LOAD(*paging_find(table, address, &level));
	} while (paging_is_branch(table, entry, level));
	*to = (entry & ENTRY_ADDRESS) + address % level_size(level);
	return entry ? rights_of(table->format, entry) : 0;
}
