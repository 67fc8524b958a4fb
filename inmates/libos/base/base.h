/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What all of the library OS shares. The C library's headers supply Linux's constants and
 * structures, and none of its code. A function that returns `long` fails with a negative errno.
 */
#ifndef LIBOS_BASE_H
#define LIBOS_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include <cloister/inmate/text.h>
#include <cloister/platform.h>

#define KIB	   1024ULL
#define MIB	   (KIB * KIB)
#define FRAME_SIZE CLOISTER_FRAME_SIZE
#define LARGE_SIZE CLOISTER_PAGE_SIZE

#define COUNT_OF(array)		       (sizeof(array) / sizeof((array)[0]))
#define OWNER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* For the calls that serve each request: all that they use is inlined, but for what is APART. */
#define HOT   __attribute__((flatten))
#define APART __attribute__((noinline))

/* The result of a call that a signal interrupted, and that SA_RESTART makes again. */
#define ERESTARTABLE 512

static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & -alignment;
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/* A ring of items around a head. An item that is in no list is all zeroes. */
struct list {
	struct list *next, *previous;
};

#define EMPTY_LIST(name)         \
	{                        \
		&(name), &(name) \
	}

/* The body may remove `item`, and no other. */
#define for_each_item(item, head, type, field)                                                \
	for (type *item = OWNER_OF((head)->next, type, field), /* NOLINT: a type */ *after;   \
	     &(item)->field != (head) && (after = OWNER_OF((item)->field.next, type, field)); \
	     (item) = after)

static inline void list_init(struct list *head)
{
	head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

static inline bool list_holds(const struct list *item)
{
	return item->next;
}

/* Before a head is the end of its list. */
static inline void list_add_before(struct list *place, struct list *item)
{
	*item = (struct list){ place, place->previous };
	place->previous->next = item;
	place->previous = item;
}

static inline void list_remove(struct list *item)
{
	if (!list_holds(item))
		return;
	item->next->previous = item->previous;
	item->previous->next = item->next;
	*item = (struct list){ 0 };
}

/* Zeroed memory, aligned to 16 bytes, or NULL. */
void *heap_take(size_t size);
/* A larger block with the same contents. On failure it returns NULL and keeps the old one. */
void *heap_grow(void *block, size_t size);
void heap_give(void *block);

/* One line on the console. */
void report(const char *pattern, ...) PRINTF_LIKE(1, 2);
/* Says, the first time, that what the pattern names "is not supported". Returns -error. */
long unsupported(int error, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* Reports why the program cannot run, and makes the cell fail. */
_Noreturn void give_up(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* For what the program cannot start without. */
static inline void *needed(void *allocation)
{
	if (!allocation)
		give_up("the cell's memory is too small to start the program; raise \"memory\"");
	return allocation;
}

/*
 * Splits a command line in place, as a shell does with blanks, quotes and backslashes, into words
 * that follow one another. Returns their number, or -1 if a quote is not closed.
 */
int words_split(char *line);

#endif
