/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder share. Only they call the core kernel. */
#ifndef LIBOS_NODE_INTERNAL_H
#define LIBOS_NODE_INTERNAL_H

#include <cloister/core/program.h>

#include "node/node.h"

/* A copy of a part of the node's memory. */
bool memory_copy_part(gpa_t start, uint64_t size, cap_t slot);

bool node_bind_pin(struct node_interrupt *interrupt, cap_t pin);
/* The word that counts its interrupts. */
volatile uint32_t *node_interrupt_word(struct node_interrupt *interrupt);

/* Starts a kernel thread that runs ahead of the runner. `entry` does not return. */
bool helper_start(void (*entry)(void *), void *argument);
bool alarm_start(void);
/* For helpers: makes the runner come to thread_attend() soon. */
void supervisor_interrupt_runner(void);

/* In entry.S. */
void system_call_entry(void);
void fault_entry(void);
extern const char resume_start[], resume_end[];

#endif
