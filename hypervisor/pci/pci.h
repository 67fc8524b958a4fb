/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder offer, above configuration space. */
#pragma once

#include "core/core.h"
#include "iommu/iommu.h"
#include "pci/config.h"

/*
 * function.c and owners.c: PCI functions, and who owns each. A function with no record is root's;
 * it gets one when it first needs interrupts, enables VFs or leaves root. The caller holds the
 * management lock.
 */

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

/* msi.c: MSI and MSI-X (PCI Express Base 5.0, 7.7.1 and 7.7.2), mediated alike for root and for
 * cells. */

/* Gives the function a run of the remapping table that is long enough. */
bool msi_prepare(struct function *function);
void msi_disable(const struct function *function);

/* Whether a register of configuration space lies in either capability. */
bool msi_owns_register(uint32_t id, unsigned int msi, unsigned int msix, unsigned int reg);
uint32_t msi_config_read(const struct function *function, unsigned int reg);
void msi_config_write(struct function *function, const struct access *write);

void msix_set_control(const struct function *function, uint32_t value);
bool msix_enabled(const struct function *function);
/* Which BAR holds the table, and where in it. */
struct range msix_table(const struct function *function, unsigned int *bar);
/* At a host-physical address in the frames of function->table. */
void msix_access(struct function *function, struct access *access);

/* Root reads the table directly; these make its writes exit, and stop that. */
void msix_trap_root_table(struct function *function);
void msix_release_root_table(struct function *function);

/* cell_bus.c, root_bus.c and guard.c: PCI as guests see it. A cell has a bus of its own; root has
 * the real ones, and its writes exit.
 */

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORTS	 ((struct range){ 0xcfc, 0xd00 })

/* What the address port holds. */
#define PCI_ADDRESS_REGISTER  MASK(7, 2)
#define PCI_ADDRESS_REQUESTER MASK(23, 8)
#define PCI_ADDRESS_EXTENDED  MASK(27, 24) /* AMD's */
#define PCI_ADDRESS_ENABLED   BIT(31)

/* On one of the cell's CPUs. Its functions do not change while it runs. */
void cell_bus_port(struct cell *cell, struct access *access);
bool cell_bus_claims(const struct cell *cell, gpa_t address);
void cell_bus_access(struct cell *cell, struct access *access);

/* Under the management lock. */
void root_bus_init(void);
void root_bus_port(struct cell *cell, struct access *access);
bool root_bus_claims(hpa_t address);
void root_bus_access(struct cell *cell, struct access *access);

/* Whether a write of root's to a function's register would take something from a cell. */
bool guard_forbids(uint32_t id, const struct access *write);
