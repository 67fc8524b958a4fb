/* SPDX-License-Identifier: GPL-2.0-only */
/* KCB version 2, for tests: the same fields in another order, and a scheduler's state among them.
 */
#define KCB_VERSION 2

typedef struct kcb_v2 {
	uint64_t version;
	uint64_t lottery;
	struct interrupt *lines[CORE_INTERRUPTS];
	uint64_t bound_lines;
	struct thread *waiters[KCB_WAIT_BUCKETS];
	struct thread *timers;
	uint64_t ready_priorities;
	struct thread *ready[CORE_PRIORITIES];
	struct thread *threads;
	struct capability *root;
} kcb_t;
