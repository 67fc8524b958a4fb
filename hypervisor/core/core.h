/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the core offer, above cells and CPUs. */
#pragma once

#include "core/arch.h"
#include "core/cpu.h"
#include "core/machine.h"

/* pages.c: the ownership of memory. The caller holds the management lock. */

/* At boot: everything is root's but the hypervisor's own memory. */
void pages_init(struct frame_store *store);

/* Moves pages between owners; a cell's come and go at its end. On refusal nothing has changed. */
result_t pages_give(struct cell *from, struct cell *to, const hpa_t *list, size_t count);
result_t page_scrub(hpa_t page);

/* Whether all of a range is RAM of root's. */
bool pages_are_roots(hpa_t start, uint64_t size);
/* A page stays with its owner while it is pinned. */
void pages_pin(hpa_t start, uint64_t size, int change);

/*
 * space.c: what a cell can reach. The caller holds the management lock, and calls
 * cell_flush_translations() after taking anything away.
 */

/* Whether the cell's frames are enough to map `size` more bytes with leaves of that level. */
result_t space_check_room(const struct cell *cell, uint64_t size, enum level leaves);
/* Whether a range lies within the machine's address width, with nothing mapped in it. */
bool space_is_free(const struct cell *cell, gpa_t address, uint64_t size);

/*
 * With no more rights than the cell has; `direction` is RIGHT_READ or RIGHT_WRITE. It needs no
 * lock. A cell's must be RAM, but root also runs the firmware's code, which is not Linux's to
 * allocate.
 */
bool space_copy(const struct cell *cell, gpa_t address, void *bytes, size_t size,
		enum rights direction);

enum view {
	VIEW_OPEN,
	VIEW_HIDDEN,
	VIEW_READ_ONLY, /* writes are emulated */
	VIEW_EMULATED,
};

/* Root's addresses are the machine's. What is hidden from it reads as zeroes. */
void root_space_init(void);
/* Whole frames. Its devices can reach only what is VIEW_OPEN. */
void root_set_view(struct range range, enum view view);
/* Whether root has the frames to change its view of that range. */
bool root_has_room(struct range range);
/* Whether all of a range is VIEW_OPEN, and none of it is RAM. */
bool root_has_registers(struct range range);

/* Whether an address that root's table leads to is in a frame that stands in for hidden ones. */
bool root_is_stand_in(hpa_t mapped_to);

/*
 * To drop a write of root's to something hidden, a CPU opens the address onto a scratch frame,
 * lets that one instruction run, and closes it. These need no lock.
 */
bool root_open_sink(hpa_t address);
void root_close_sink(hpa_t address);

/* memory.c: a cell's memory as root manages it, and root's buffers. The caller holds the management
 * lock. */

/* Whether a range lies within the cell's own memory, on one side of each hole. Needs no lock. */
bool memory_holds(const struct cell *cell, gpa_t address, uint64_t size);
/* Reads or writes the cell's memory for root. The caller has checked that root may. */
result_t memory_copy(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size,
		     enum rights direction);

result_t memory_add(struct cell *cell, const hpa_t *list, size_t count);
result_t memory_remove(struct cell *cell, uint64_t count);
result_t memory_wipe(struct cell *cell);
result_t memory_write(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size);

/* Opens pages of the cell's memory to the function in a slot, or closes them. */
void memory_map_dma(struct cell *cell, unsigned int slot, gpa_t page, enum rights rights);

result_t copy_from_root(void *to, hpa_t buffer, size_t size);
result_t copy_to_root(hpa_t buffer, void *from, size_t size);

/* grant.c: frames that root keeps, and lets a cell use. The caller holds the management
 * lock. */

result_t grant_add(struct cell *cell, const struct cloister_grant *grant);
result_t grant_revoke(struct cell *cell, gpa_t address);
/* Those to the function in a slot; with 0, those to the cell's CPUs. */
void grants_revoke_all(struct cell *cell, unsigned int slot);

/* bell.c: the only way in which one cell can interrupt another. */

extern uint8_t root_notify_vector;

/* These two are under the management lock. */
result_t news_subscribe(uint64_t vector, hpa_t word);
result_t bell_set(uint64_t number, struct cell *ringer, struct cell *listener, hpa_t word);
/* For any CPU of the ringer's, without that lock. */
result_t bell_ring(const struct cell *ringer, uint64_t number, bool from_user);
/* For any CPU: tells root that some cell has stopped or answered. */
void news_tell(void);

/* shares.c: reserved shares of the last-level cache and of memory bandwidth. */

#define MAX_SHARES 16

/* What the processor can share out. */
extern struct shareable {
	unsigned int classes, ways;
	uint64_t device_ways; /* which DMA also fills */
	enum cloister_bandwidth bandwidth_control;
	uint64_t most_bandwidth;
} shareable;

/* Under the management lock. */
result_t share_reserve(struct cell *cell, uint64_t ways, uint64_t bandwidth, uint64_t whole);
void share_release(struct cell *cell);
/* Brings the calling CPU's last-level cache up to date, unless it has `seen` the last change. */
void shares_apply(uint32_t *seen);

/* handover.c: the calls with which a cell and root hand the cell's CPUs from one kernel to the
 * next. */

/* A call of the cell that `self`, the calling CPU, runs. It takes no lock that is held for long. */
result_t handover_serve(struct cpu *self, uint64_t call, const uint64_t *arguments);
/* A call of root's, under the management lock. */
result_t handover_manage(struct cell *cell, uint64_t call, const uint64_t *arguments);

/* Takes the CPU's recovery point, if it has one, and has it start afresh there. */
bool cpu_recover(struct cpu *cpu);

/* manage.c: root's hypercalls. */

#define CALL_ARGUMENTS 4

/*
 * One CPU manages at a time, and may wait for any other to answer a kick. So nobody waits for this
 * lock in the hypervisor: a CPU that cannot have it lets its guest try the instruction again.
 */
extern lock_t management_lock;

/* The caller holds the lock. */
result_t manage(uint64_t call, const uint64_t arguments[CALL_ARGUMENTS]);
