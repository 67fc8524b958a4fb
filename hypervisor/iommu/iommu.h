/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The machine's IOMMUs, of either vendor, as one. Every source starts out as root's, so a device
 * that appears later needs nothing done. Each call has taken effect when it returns.
 */
#pragma once

#include "core/machine.h"
#include "core/paging.h"

#define BLOCKED_DOMAIN	  0
#define ROOT_DOMAIN	  1
#define FIRST_CELL_DOMAIN 2
#define REQUESTERS	  0x10000

/* What a device writes to raise an interrupt (SDM 11.11). */
struct message {
	uint32_t address, data;
};

#define MESSAGE_BASE	0xfee00000
#define MESSAGE_LOGICAL BIT(2)

/* A run of the remapping table's entries, which only one source can use. */
struct interrupts {
	uint32_t source;
	uint32_t first, count;
	uint32_t table_first, table_count; /* sources that share an id also share this larger run */
	struct cell *owner;
};

struct route {
	bool valid, level_triggered;
	uint8_t vector;
	uint32_t apic_id;
};

/* Both vendors' commands and table entries. */
struct wide {
	uint64_t low, high;
};

#define QUEUE_LENGTH (FRAME_SIZE / sizeof(struct wide))

struct unit {
	const struct machine_iommu *found;
	void *devices; /* by requester id; the segment's units share this and the next */
	struct wide *interrupts;
	struct wide *queue, *events;
	uint32_t *done; /* which the unit sets when it has caught up */
	unsigned int tail;
	lock_t lock;
};

struct iommu {
	char name[8];
	const struct paging_format *format;
	unsigned int longest_run; /* of one source's interrupts */

	/* Lowers the limits below to what this unit can do. Returns what rules it out, or NULL. */
	const char *(*probe)(const struct unit *unit);
	/* A segment's table, with every device in root's domain and its interrupts blocked. */
	void *(*make_devices)(uint32_t segment);
	void (*enable)(struct unit *unit);

	/* Also drains the DMA that was translated before. BLOCKED_DOMAIN has no table. */
	void (*attach)(uint32_t id, uint16_t domain, const struct page_table *table);
	void (*flush)(uint16_t domain);
	/* Tells it of a run, or with a count of 0 that the source has none. May be NULL. */
	void (*attach_interrupts)(const struct interrupts *run);
	/* Returns the message with which the source raises that entry of its run. */
	struct message (*route)(const struct interrupts *run, unsigned int index,
				struct route route);

	void (*set_notify)(struct unit *unit, uint8_t vector);
	/* Calls iommu_fault() for each, a bounded number of times. */
	void (*collect_faults)(struct unit *unit);
};

/* NULL if the hypervisor has taken none. */
extern const struct iommu *iommu;
extern bool iommu_remaps_interrupts;
extern enum level iommu_levels;
extern uint32_t iommu_domains;

void iommu_init(void);
void iommu_set_notify(uint8_t vector);
void iommu_collect_faults(void);

/*
 * interrupts.c: remapping. A guest writes the message that it would write with no IOMMU; that
 * becomes an entry in the table, which is valid only while the CPU that it names is the guest's
 * own.
 */

void interrupts_init(void);

/*
 * Under the management lock. Finds a run with room for `count`, or the longest that the IOMMU
 * takes. `aliased` says that other sources of root's may have the same id.
 */
bool interrupts_open(struct interrupts *run, unsigned int count, bool aliased);
void interrupts_close(struct interrupts *run);
/* Under the management lock. Forgets every route. */
void interrupts_give(struct interrupts *run, struct cell *owner);
/* Under the management lock, when a CPU has changed owner. */
void interrupts_recheck(uint32_t apic_id);

/* Returns what the source must send instead. */
struct message interrupts_route(struct interrupts *run, unsigned int index, struct message wanted);
struct message interrupts_wanted(const struct interrupts *run, unsigned int index);

/* Sizes, which follow from the machine. */

#define ENTRIES_PER_CPU	     1024
#define FEWEST_ENTRIES	     0x4000
#define MOST_ENTRIES	     0x10000
#define ENTRIES_PER_FUNCTION 16
#define BYTES_PER_ENTRY	     32 /* beside the table: what was asked for, and its share of a function */
#define VTD_DEVICES_SIZE     (FRAME_SIZE + REQUESTERS * sizeof(struct wide))
#define AMDVI_DEVICES_SIZE   (REQUESTERS * (2 * sizeof(struct wide)))

static inline uint32_t interrupt_entries(const struct machine *found)
{
	uint32_t entries = FEWEST_ENTRIES;

	while (entries < MOST_ENTRIES && entries < found->cpu_count * ENTRIES_PER_CPU)
		entries *= 2;
	return entries;
}

static inline uint64_t iommu_frames_needed(const struct machine *found)
{
	uint64_t entries = interrupt_entries(found);
	/* The second term is for the pages of registers that root's tables must split. */
	uint64_t bytes =
		entries * BYTES_PER_ENTRY + entries / ENTRIES_PER_FUNCTION / 4 * FRAME_SIZE;

	for (unsigned int i = 0; i < found->iommu_count; i++) {
		bytes += 4 * FRAME_SIZE;
		if (machine_first_iommu(found, found->iommus[i].segment) == i)
			bytes += entries * sizeof(struct wide) + (found->iommu_kind == IOMMU_VTD
									  ? VTD_DEVICES_SIZE
									  : AMDVI_DEVICES_SIZE);
	}
	return found->iommu_count ? bytes / FRAME_SIZE : 0;
}
