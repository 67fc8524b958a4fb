/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What core-boot leaves for the kernels of a cell, and the little that they share in order to pass
 * nodes around. Unlike a KCB, this never changes its format while the cell runs.
 */
#ifndef CLOISTER_CORE_CELL_H
#define CLOISTER_CORE_CELL_H

#include <cloister/core/abi.h>

#ifndef CORE_DIRECT_MAP
#define CORE_DIRECT_MAP 0xffff800000000000ULL /* all memory but the slots, and the devices */
#endif
#define CORE_CELL_ADDRESS (CLOISTER_MAILBOX_ADDRESS + CLOISTER_FRAME_SIZE)

/* Interrupts stay pending across a swap, so all kernels use the same vectors. */
#define CORE_FIRST_LINE_VECTOR 0x40
#define CORE_TIMER_VECTOR      0xe0
#define CORE_DOORBELL_VECTOR   0xe1

/* Only the kernel that runs the node writes here, but for `doorbells` and `arrival`. */
struct __attribute__((aligned(64))) core_node {
	void *kcb;   /* begins with its version */
	void *spare; /* room to convert it into */
	struct core_view *view;
	struct core_node *next;	   /* the ring of nodes on its CPU */
	struct core_node *arrival; /* a ring of nodes that have come to park */
	uint64_t doorbells;	   /* rung, and not yet delivered */
	uint64_t hosts_version;	   /* of the KCBs that may park here, or 0 */
	uint64_t left_at;	   /* its clock when a kernel last let go of it */
};

#define CORE_MAX_PAGES (CLOISTER_MAX_CORE_MEMORY / CLOISTER_PAGE_SIZE)

/* The cell's memory beyond what it booted with, in 2 MiB pages, which are counted from its start.
 */
struct core_spare {
	bool lock;
	uint32_t first, end;
	uint32_t clean; /* none from here on has ever been lent */
	uint32_t lent_count;
	uint64_t lent[CORE_MAX_PAGES / 64]; /* a bit for each */
};

struct core_commons {
	gpa_t kernel_root; /* the page table whose upper half every address space shares */
	uint64_t cr4, xcr0;
	uint64_t clock_scale;
	uint32_t apic_timer_khz;
	uint32_t start; /* the EIP at which a CPU enters, cold, the kernel of the slot in EBX */
	uint32_t taken; /* the sequence number of the last request that a kernel took on */
	bool refused;	/* the kernel on trial has declined */
	bool vmcall;
	bool port_lock; /* of the IO-APIC's and PCI's index registers */
	struct core_node nodes[CLOISTER_MAX_NODES];
	struct core_spare spare;
};

/*
 * A kernel is entered in 64-bit mode with interrupts off, `kernel_root` loaded and no stack. `cold`
 * says that the CPU has just been started.
 */
typedef void core_kernel_entry(uint32_t slot, bool cold);

static inline void *direct(gpa_t address)
{
	return (void *)(CORE_DIRECT_MAP + address);
}

static inline gpa_t physical_address(const void *pointer)
{
	return (uintptr_t)pointer - CORE_DIRECT_MAP;
}

#define core_cell    ((struct core_commons *)direct(CORE_CELL_ADDRESS))
#define core_mailbox ((struct cloister_mailbox *)direct(CLOISTER_MAILBOX_ADDRESS))

#endif
