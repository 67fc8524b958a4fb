/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cells, which own CPUs and pages. Root is one. So, as owners only, are the pool and the
 * hypervisor itself. Unless a comment says otherwise, the caller holds the management lock.
 */
#pragma once

#include "core/log.h"
#include "core/paging.h"
#include "x86/cell.h"

#define MAX_TABLE_PAGES 256 /* each maps 1 GiB where leaves must be frames */

struct cell {
	uint32_t id;
	uint32_t flags;
	bool running;
	lock_t stop_lock;
	struct cloister_stop_cause stop;

	struct cpu *first_cpu; /* its own CPUs may follow this list without a lock */
	uint32_t boot_cpu;
	uint32_t cpu_count;

	uint64_t page_count;
	uint64_t kept_pages;	/* the same, without those that are just leaving */
	uint64_t needed_pages;	/* that it has not released; its own CPUs set this */
	uint64_t pages_to_wipe; /* the first so many may hold what it wrote when it last ran */
	bool written;		/* by root, since the last wipe began */
	struct page_table nested;
	struct frame_store frames;
	hpa_t table_pages[MAX_TABLE_PAGES]; /* this struct lies in the first */
	unsigned int table_page_count;

	struct cloister_grant grants[CLOISTER_MAX_GRANTS]; /* free where the size is 0 */
	hpa_t console;					   /* or 0 */
	unsigned int share;				   /* its class of service, or 0 */
	unsigned int bell_count;			   /* that it rings or hears */

	uint64_t offers[CLOISTER_MAX_OFFERS]; /* its own CPUs change these two, without a lock */
	bool may_answer;

	struct function *functions[CLOISTER_PCI_SLOTS];
	unsigned int function_count;
	/* One for each slot, kept for the next function there. Root's devices all share the first.
	 */
	struct page_table dma[CLOISTER_PCI_SLOTS];
	uint64_t dma_faults, interrupt_faults;

	uint64_t past_exits[CLOISTER_EXIT_COUNT]; /* on CPUs that it no longer has */
	struct log_limit log_limit;
	struct arch_cell arch;
};

extern struct cell root_cell, pool, hypervisor;
extern unsigned int cell_count; /* root too */

struct cell *cell_find(uint64_t id);

result_t cell_create(hpa_t page, uint64_t flags);
result_t cell_destroy(struct cell *cell);
result_t cell_add_tables(struct cell *cell, hpa_t page);
result_t cell_start(struct cell *cell, uint64_t apic_id, const struct cloister_entry *entry);
result_t cell_report(struct cell *cell, hpa_t buffer);

/* Asks all its CPUs to stop, and keeps the first cause. Its own CPUs may call this. */
void cell_halt(struct cell *cell, struct cloister_stop_cause cause);
/* Refuses while it runs. Otherwise it waits for CPUs that are still on their way out. */
result_t cell_check_stopped(struct cell *cell);
/* Nothing that was unmapped before this call can be reached after it. */
void cell_flush_translations(struct cell *cell);
