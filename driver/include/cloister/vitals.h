/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a cell tells root that it is alive, and how it died. This lies at the head of its console
 * ring, so neither costs an exit. Root believes it only about the cell itself.
 */
#pragma once

#include <cloister/console.h>

#define CLOISTER_CRASH_FILE_SIZE 256

enum cloister_meal {
	CLOISTER_MEAL_NONE, /* root has taken the last one */
	CLOISTER_MEAL_FED,
	CLOISTER_MEAL_RESTING, /* the watchdog is off until it is fed again */
};

enum cloister_mishap {
	CLOISTER_MISHAP_NONE,
	CLOISTER_MISHAP_EXIT, /* with a status other than 0 */
	CLOISTER_MISHAP_PANIC,
	CLOISTER_MISHAP_EXCEPTION, /* `number` is the vector */
	CLOISTER_MISHAP_SIGNAL,	   /* `number` is Linux's */
};

enum cloister_part {
	CLOISTER_PART_PROGRAM,
	CLOISTER_PART_KERNEL,
	CLOISTER_PART_DRIVER,
	CLOISTER_PART_LIBOS,
};

/* As the inmate library and the core kernel save a CPU's registers. */
struct cloister_frame {
	uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax;
	uint64_t vector, error_code;
	uint64_t rip, cs, rflags, rsp, ss;
};

struct cloister_crash {
	uint8_t mishap, part, number;
	uint8_t place_is_offset; /* in the file, and not an address that it was linked for */
	uint32_t node;
	uint64_t place;	  /* of the instruction, or 0 */
	uint64_t address; /* that it could not reach */
	uint64_t space;	  /* the page table that goes with `frame`; 0 if either is gone */
	struct cloister_frame frame;
	char file[CLOISTER_CRASH_FILE_SIZE]; /* as the cell names it; empty for its one image */
};

/* Root clears this before each start. */
struct cloister_vitals {
	uint8_t console_lock; /* for the cell's own writers */
	uint8_t meal;
	uint8_t wants_registers; /* from root, unless the cell is sealed */
	uint32_t watchdog_ms;	 /* from root; 0 if the cell has no watchdog */
	struct cloister_crash crash;
};

_Static_assert(sizeof(struct cloister_vitals) <= sizeof(((struct cloister_console *)0)->vitals),
	       "room in the console");

static inline struct cloister_vitals *cloister_vitals_of(struct cloister_console *console)
{
	return (struct cloister_vitals *)console->vitals;
}

static inline void cloister_serve_meal(struct cloister_vitals *vitals, enum cloister_meal meal)
{
	__atomic_store_n(&vitals->meal, meal, __ATOMIC_RELAXED);
}

/* The first mishap is the cell's. Returns the note to fill in, or nothing if this is a later one.
 */
static inline struct cloister_crash *cloister_claim_crash(struct cloister_vitals *vitals,
							  enum cloister_mishap mishap)
{
	uint8_t none = CLOISTER_MISHAP_NONE;

	if (vitals && __atomic_compare_exchange_n(&vitals->crash.mishap, &none, mishap, 0,
						  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return &vitals->crash;
	return (void *)0;
}

/* `frame` has the layout of a struct cloister_frame. */
static inline void cloister_note_registers(struct cloister_vitals *vitals, const void *frame,
					   uint64_t space)
{
	if (!vitals->wants_registers)
		return;
	__builtin_memcpy(&vitals->crash.frame, frame, sizeof(vitals->crash.frame));
	vitals->crash.space = space;
}
