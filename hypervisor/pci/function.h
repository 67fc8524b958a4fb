/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * PCI functions, and who owns each. A function with no record is root's; it gets one when it first
 * needs interrupts, enables VFs or leaves root. The caller holds the management lock.
 */
#pragma once

#include "core/cell.h"
#include "iommu/interrupts.h"
#include "pci/config.h"

struct function {
	uint32_t id;
	uint8_t msi, msix; /* where those capabilities are, or 0 */
	bool aliased;
	bool has_phantoms;	      /* it has left root, and is its device's only function */
	struct interrupts interrupts; /* whose owner is the function's; NULL in a free record */
	struct range table;	      /* of MSI-X, while writes to it exit */

	/* While it is a cell's, its own BARs. While it has VFs, those of the first. */
	struct range bars[CLOISTER_BARS];
	uint16_t sriov, vf_count, vf_offset, vf_stride;

	/* As its cell sees it. */
	struct cloister_function placed;
	uint32_t vendor_and_device;
	uint16_t command;
	bool has_windows; /* the cell chooses what it reaches */
	uint8_t bar_flags[CLOISTER_BARS];
	uint8_t bars_being_sized; /* a bit each */
};

extern struct function *functions, *functions_end; /* of those that have ever been used */

// NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared
#define for_each_function(each)                                                   \
	for (struct function *each = functions; (each) < functions_end; (each)++) \
		if ((each)->interrupts.owner)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool function_is_a_cells(const struct function *function)
{
	return function->interrupts.owner != &root_cell && function->interrupts.owner != &pool;
}

void functions_init(void);
struct function *function_find(uint32_t id);
/* Makes a record if need be, and reads its capabilities anew. NULL if there is no room. */
struct function *function_track(uint32_t id);
void function_forget(struct function *function);
/* The physical function of a VF, and which of its VFs that is; or NULL. */
struct function *function_parent(uint32_t id, unsigned int *index);
/* Where a BAR is now, also a VF's. */
hpa_t function_bar_address(uint32_t id, unsigned int bar);

bool function_is_an_iommu(uint32_t id);
/* Whether an IOMMU remaps both its DMA and its interrupts. */
bool function_is_remapped(uint32_t id);

/* In owners.c. On refusal nothing has changed. */
result_t function_donate(uint64_t id);
result_t function_reclaim(uint64_t id);
result_t function_add(struct cell *cell, const struct cloister_function *wanted);
result_t function_remove(struct cell *cell, uint64_t slot);
/* Whether DMA reaches the end of so many pages of a cell's. */
bool functions_can_reach(uint64_t pages);
/* Maps a cell's pages from `first` on for each of its functions, or with no rights unmaps them. */
void functions_map_pages(struct cell *cell, uint64_t first, enum rights rights);
void function_flush(const struct function *function);
void function_apply_command(const struct function *function);
/* A cell calls this one for itself, without the lock. */
result_t function_set_window(struct cell *cell, uint64_t slot, gpa_t address, uint64_t size,
			     uint64_t open);
