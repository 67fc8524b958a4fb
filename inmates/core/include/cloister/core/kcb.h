/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Version 1 of the kernel control block and of all that it reaches: the whole state of a node,
 * which one kernel leaves and the next takes over.
 *
 * Pointers are addresses in the direct map. Nothing points into a slot, and nothing but the node's
 * record in <cloister/core/cell.h> points into a KCB, so a KCB can be converted into a copy.
 */
#ifndef CLOISTER_CORE_KCB_H
#define CLOISTER_CORE_KCB_H

#include <stddef.h>
#include <cloister/core/abi.h>

#define KCB_SIZE	 0x4000 /* the room for any version */
#define KCB_WAIT_BUCKETS 64

#define CAPABILITY_ORIGINAL 1 /* made by retyping; the object ends with it */
#define CAPABILITY_DEVICE   2 /* registers, not memory */
#define CAPABILITY_BINDING  4 /* in an interrupt, which `data` points to */
#define CAPABILITY_BORROWED 8 /* untyped memory that goes back to the cell's spare */

/*
 * Capabilities form a tree of what was derived from what. One that lies in an object is deeper than
 * that object's original, and a child is deeper than its parent, so neither relation has a cycle.
 */
struct capability {
	uint8_t type; /* enum core_type */
	uint8_t rights, flags, depth;
	uint32_t hint; /* the slot of the object that deletion looks at first */
	union {
		void *object;
		uint64_t number; /* of a pin, a function's slot, or the first port */
	};
	uint64_t size;
	union {
		uint64_t used;	 /* untyped memory: all beyond is zero */
		uint64_t badge;	 /* endpoint */
		uint64_t *entry; /* page table or mapping: what points to it */
		uint64_t slot;	 /* DMA window: the function's */
		void *data;
	};
	struct capability *child, *sibling;
	struct capability **link; /* what points to this, or NULL for a root */
};

#define PAGE_TABLE_SLOTS 512

/* An address space is the top one. Each present entry is backed by the slot of the same index. */
struct page_table {
	uint64_t entries[PAGE_TABLE_SLOTS];
	struct capability slots[PAGE_TABLE_SLOTS];
};

enum thread_state {
	THREAD_STOPPED,
	THREAD_READY,	  /* in its KCB's ready ring, unless it is running */
	THREAD_WAITING,	  /* in the wait bucket of the word `partner` */
	THREAD_CALLING,	  /* among the callers of the endpoint `partner` */
	THREAD_RECEIVING, /* among its receivers */
	THREAD_CALLED,	  /* the thread `partner` owes it a reply */
};

/* A ring is a pointer to its first thread, or NULL. */
enum ring_kind {
	RING_QUEUE, /* the one that its state names */
	RING_TIMER,
	RING_ALL,
	RING_KINDS
};

enum {
	THREAD_TABLE,
	THREAD_SPACE,
	THREAD_FAULTS,
	THREAD_SLOTS
};

#define THREAD_VECTOR_SIZE 3072 /* in XSAVE's standard form, up to AVX-512 */

struct selectors {
	uint16_t ds, es, fs, gs;
};

struct thread {
	struct core_registers registers;
	uint64_t fs_base, gs_base;
	uint8_t state; /* enum thread_state */
	uint8_t priority, ceiling;
	bool faulted; /* its message is a fault */
	struct {
		struct thread *next, *previous;
	} rings[RING_KINDS];
	void *partner;
	struct thread *caller; /* to whom it owes a reply */
	uint64_t badge;	       /* of its message */
	uint64_t deadline;     /* while it waits; it is in the timer ring unless CORE_FOREVER */
	uint64_t fault_address;
	uint64_t reflector;
	struct capability slots[THREAD_SLOTS];
	struct selectors selectors;
	uint8_t vector_state[THREAD_VECTOR_SIZE] __attribute__((aligned(64)));
};

struct endpoint {
	struct thread *callers, *receivers;
};

enum {
	INTERRUPT_SOURCE,
	INTERRUPT_WORD,
	INTERRUPT_SLOTS
};

struct interrupt {
	uint32_t *word; /* NULL unless it is bound */
	uint64_t index; /* within the source */
	uint64_t line;
	struct capability slots[INTERRUPT_SLOTS];
};

struct kcb_v1 {
	uint64_t version;	 /* first in every version */
	struct capability *root; /* the node's first untyped memory */
	struct thread *threads;
	struct thread *ready[CORE_PRIORITIES];
	uint64_t ready_priorities; /* a bit for each ring that is not empty */
	struct thread *timers;	   /* earliest first */
	struct thread *waiters[KCB_WAIT_BUCKETS];
	uint64_t bound_lines;
	struct interrupt *lines[CORE_INTERRUPTS];
};

static inline unsigned int kcb_wait_bucket(const void *word)
{
	uintptr_t address = (uintptr_t)word;

	return (address / sizeof(uint32_t) ^ address / CLOISTER_FRAME_SIZE) % KCB_WAIT_BUCKETS;
}

_Static_assert(sizeof(struct capability) == 56, "KCB version 1");
_Static_assert(sizeof(struct page_table) == 0x8000, "KCB version 1");
_Static_assert(sizeof(struct thread) == 3584, "KCB version 1");
_Static_assert(sizeof(struct interrupt) == 136, "KCB version 1");
_Static_assert(sizeof(struct kcb_v1) == 1136, "KCB version 1");

#endif
