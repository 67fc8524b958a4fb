/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Root takes a CPU or a page from a hostile cell, and gives it to another. Meanwhile the cell's two
 * CPUs use the page, open it to DMA, halt and start each other, and may stop the cell.
 *
 * Names are those of hypervisor/core/ and x86/run.c. What a CPU's lock covers is one step. So is a
 * request with its kick, since the target may take any time to notice either.
 */
#include "steps.inc"

#define STEP_DISOWN_BEFORE_HALT 1
#define STEP_AWAIT_PARKED	2
#define STEP_FLUSH_SIBLINGS	3
#define STEP_RECHECK_IN_LAUNCH	4
#define STEP_KICK_TO_HALT	5
#define STEP_FLUSH_BEFORE_DMA	6
#define STEP_FLUSH_IOMMU	7
#define STEP_FLUSH_CPUS		8
#define STEP_AWAIT_FLUSH	9
#define STEP_FLUSH_ON_START	10
#define STEP_SCRUB		11

#define CPUS	2
#define MOVED	1
#define SIBLING (1 - self)

mtype = { NOBODY, POOL, OLD, NEW };

bool moves_page, running = true;

mtype owner[CPUS] = OLD;
mtype start[CPUS] = NOBODY; /* the cell in which it is to start */
bool listed[CPUS] = true;   /* among the old cell's */
bool wanted[CPUS] = true, parked[CPUS], flush_wanted[CPUS], kicked[CPUS];

mtype page_owner = OLD;
bool kept = true, dirty = true, mapped = true, in_tlb[CPUS];
bool dma_mapped, in_iotlb; /* the device uses a mapping at once */

inline cpu_halt(target) {
	d_step {
		assert(owner[target] != NEW || !wanted[target]);
		kicked[target] = kicked[target] || wanted[target] && TAKES(KICK_TO_HALT);
		wanted[target] = false;
		start[target] = NOBODY /* it is not read until it is set again */
	}
}

inline cpu_launch(target, cell, is_running) {
	d_step {
		if
		:: !wanted[target] && (is_running && owner[target] == cell || !TAKES(RECHECK_IN_LAUNCH)) ->
		   wanted[target] = true; start[target] = cell; kicked[target] = true
		:: else
		fi
	}
}

inline cpu_await_parked(target) {
	cpu_halt(target);
	parked[target] || wanted[target] || !TAKES(AWAIT_PARKED)
}

inline ask_to_flush(target) {
	if
	:: listed[target] && !parked[target] ->
	   d_step { flush_wanted[target] = true; kicked[target] = true }
	:: else
	fi
}

inline cpus_flush() {
	ask_to_flush(0);
	ask_to_flush(1);
	!flush_wanted[0] && !flush_wanted[1] || !TAKES(AWAIT_FLUSH)
}

inline halt_if_listed(target) {
	if
	:: listed[target] -> cpu_halt(target)
	:: else
	fi
}

inline cell_halt() {
	d_step { running -> running = false }
	halt_if_listed(0);
	halt_if_listed(1)
}

inline cpu_serve_requests() {
	do
	:: d_step { /* nobody looks at the TLB, or sets the flag, between these two */
		in_tlb[self] = in_tlb[self] && !flush_wanted[self];
		flush_wanted[self] = false
	   }
	   if
	   :: d_step {
		wanted[self] && start[self] != NOBODY ->
		runs = start[self]; start[self] = NOBODY; parked[self] = false;
		in_tlb[self] = in_tlb[self] && !TAKES(FLUSH_ON_START)
	      }
	   :: wanted[self] && start[self] == NOBODY -> break
	   :: !wanted[self] && !parked[self] -> parked[self] = true
	   :: !wanted[self] && parked[self] ->
end_asleep:   kicked[self]
	   fi;
	   kicked[self] = false
	od
}

proctype cpu(byte self) {
	mtype runs = OLD;

	do
	:: d_step { /* it may go on for a while after a kick */
		assert(owner[self] == OLD || owner[self] == NOBODY);
		in_tlb[self] = in_tlb[self] || mapped && moves_page;
		assert(!in_tlb[self] || page_owner == OLD)
	   }

	/* Its exits check first, and act a step later: INIT, SIPI, DMA_WINDOW, RELEASE_MEMORY, EXIT. */
	:: owner[SIBLING] == OLD -> cpu_halt(SIBLING)
	:: owner[SIBLING] == OLD -> cpu_launch(SIBLING, OLD, running)
	:: moves_page && kept -> d_step { dma_mapped = true; in_iotlb = true; assert(page_owner == OLD) }
	:: d_step { moves_page && kept -> kept = false }
	:: cell_halt()

	:: skip -> /* it idles */
end_idle:  atomic { kicked[self] -> kicked[self] = false }
	   cpu_serve_requests();
	   if
	   :: runs == NEW -> goto end_idle
	   :: else
	   fi
	od
}

/* CELL_REMOVE_CPU, CELL_ADD_CPU and CELL_START */
inline move_cpu() {
	STEP(DISOWN_BEFORE_HALT, owner[MOVED] = NOBODY);
	listed[MOVED] = false;
	cpu_await_parked(MOVED);
	STEP(FLUSH_SIBLINGS, cpus_flush());
	owner[MOVED] = POOL;
	owner[MOVED] = NEW;
	cpu_launch(MOVED, NEW, true);
	assert(wanted[MOVED] && start[MOVED] != OLD)
}

/* CELL_STOP if need be, CELL_REMOVE_MEMORY, PAGE_SCRUB and CELL_ADD_MEMORY */
inline move_page() {
	if
	:: cell_halt()
	:: !running || !kept
	fi;
	if
	:: !running -> cpu_await_parked(0); cpu_await_parked(1); kept = false
	:: else
	fi;
	STEP(FLUSH_BEFORE_DMA, cpus_flush());
	dma_mapped = false;
	in_iotlb = dma_mapped || in_iotlb && !TAKES(FLUSH_IOMMU);
	mapped = false;
	STEP(FLUSH_CPUS, cpus_flush());
	d_step { page_owner = POOL; assert(!in_iotlb) }
	d_step { dirty = !TAKES(SCRUB); page_owner = NEW; assert(!dirty) }
}

init {
	choose_omitted_step();
	if
	:: atomic { run cpu(0); run cpu(1) } move_cpu()
	:: atomic { moves_page = true; run cpu(0); run cpu(1) } move_page()
	fi
}
