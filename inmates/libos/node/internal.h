/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder share. Only they call the core kernel. */
#ifndef LIBOS_NODE_INTERNAL_H
#define LIBOS_NODE_INTERNAL_H

#include <cloister/core/program.h>

#include "node/node.h"

#define PEER_DOORBELL (CORE_DOORBELLS - 1)

/* A copy of a part of the node's memory. */
bool memory_copy_part(gpa_t start, uint64_t size, cap_t slot);

bool node_bind_pin(struct node_interrupt *interrupt, cap_t pin);
/* The word that counts its interrupts. */
volatile uint32_t *node_interrupt_word(struct node_interrupt *interrupt);

struct mapping {
	cap_t frame;
	uint64_t offset, address, size, rights;
};

/* Maps something of the library OS's own, for good, into every address space of this node. */
bool library_map(struct mapping mapping);
/* For a frame that is about to be deleted, which unmaps it. */
void library_forget(cap_t frame);
/* Sets aside for page tables what the node has left but for its other objects. */
void tables_init(void);
/* Maps into the runner's tables, within one large page's addresses. */
bool tables_map(struct mapping mapping);
/* A binding ends with the tables that it was made through, so this makes it through lasting ones.
 */
bool bind_lastingly(cap_t interrupt, cap_t source, uint64_t index, volatile uint32_t *word);
void supervisor_move_runner(cap_t space);

/* Starts a kernel thread that runs ahead of the runner. `entry` does not return. */
bool helper_start(void (*entry)(void *), void *argument);
bool events_start(void);
/* For helpers: makes the runner come to thread_attend() soon. */
void supervisor_interrupt_runner(void);

/* In libos.ld. */
extern char shared_start[], shared_end[];

/* In entry.S. */
void system_call_entry(void);
void fault_entry(void);
extern const char resume_start[], resume_end[];

#endif
