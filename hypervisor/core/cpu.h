/* SPDX-License-Identifier: GPL-2.0-only */
/* CPUs: who owns each, and how one CPU asks another to start, stop or flush. */
#pragma once

#include "core/cell.h"
#include "x86/cpu.h"

#define CACHE_LINE 64

struct cpu_start {
	enum {
		START_NONE,
		START_FLAT,
		START_SIPI
	} kind;
	uint8_t vector; /* of the SIPI */
	struct cloister_entry entry;
};

struct cpu {
	struct arch_cpu arch; /* first, for the assembly code */
	struct cpu *self;     /* the address by which other CPUs know it */
	struct cell *cell;    /* the guest that it runs */
	uint32_t apic_id;
	uint64_t exits[CLOISTER_EXIT_COUNT];

	/* Other CPUs write the rest. */
	struct cpu *next ALIGNED(CACHE_LINE);
	bool kicked; /* an NMI of the hypervisor's is on its way */
	bool flush_wanted, nmi_wanted;
	uint64_t recovery; /* where it starts afresh instead of failing, or 0 */
	lock_t lock;	   /* over these three */
	bool wanted;	   /* it should be running a guest */
	bool parked;	   /* it is not, and has let go of its cell */
	struct cpu_start start;
	struct {
		enum cloister_pace pace, next_pace;
		bool changed; /* by root; the CPU takes them, and the next pace, as it flushes */
		struct cloister_registers registers;
	} debug;
};

/* The ownership table of CPUs, by APIC id. Any CPU may read it. */
extern struct cpu_slot {
	struct cpu *cpu;
	struct cell *owner;
} cpus[CLOISTER_MAX_APIC_ID];

// NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared
#define for_each_cpu_of(each, cell) \
	for (struct cpu *each = LOAD((cell)->first_cpu); (each); (each) = LOAD((each)->next))
// NOLINTEND(bugprone-macro-parentheses)

static inline struct cpu *cpu_owned_by(const struct cell *cell, uint64_t apic_id)
{
	if (apic_id >= CLOISTER_MAX_APIC_ID || LOAD(cpus[apic_id].owner) != cell)
		return NULL;
	return cpus[apic_id].cpu;
}

/* At boot, for a CPU that has no owner yet. */
void cpu_adopt(struct cell *owner, struct cpu *cpu);
/* Under the management lock. The CPU arrives parked; on refusal nothing has changed. */
result_t cpu_give(struct cell *from, struct cell *to, uint64_t apic_id);
/* Under the management lock. Each CPU has then finished the exit that it was handling, too. */
void cpus_flush(struct cell *cell);
/* Halts it, and returns once it has parked, or its cell has launched it again. */
void cpu_await_parked(struct cpu *cpu);

/* These three do not wait, and a cell's CPUs may call them for each other. */
void cpu_halt(struct cpu *cpu);
/* Returns false for a CPU that runs already, or that has left `cell`, or if `cell` has stopped. */
bool cpu_launch(struct cpu *cpu, struct cell *cell, const struct cpu_start *start);
void cpu_raise_nmi(struct cpu *cpu);
