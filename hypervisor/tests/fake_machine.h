/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A machine for the hypervisor's core to run on, on the host: CPUs that answer at once, RAM that is
 * mapped at its physical address, a few PCI functions and one IOMMU.
 */
#pragma once

#include <cloister/platform.h>

#include "core/core.h"
#include "iommu/iommu.h"
#include "tests/support.h"

#define FAKE_RAM	    0x10000000ULL
#define FAKE_RESERVED_PAGES 4
#define FAKE_BUFFER	    (FAKE_RAM + FAKE_RESERVED_PAGES * PAGE_SIZE) /* root's, for arguments */
#define FAKE_FIRST_PAGE	    (FAKE_BUFFER + PAGE_SIZE)
#define FAKE_PAGES	    12 /* that tests may move */
#define FAKE_CPUS	    4  /* with APIC ids 0, 2, 4 and 6 */
#define FAKE_ECAM	    0xb0000000ULL
#define FAKE_IOMMU	    0xfed90000ULL
#define FAKE_BARS	    0xc0000000ULL
#define FAKE_BAR_SIZE	    0x4000ULL
#define FAKE_TABLE_OFFSET   0x2000

enum fake_function {
	FAKE_BRIDGE = 0x0008,	    /* to bus 1 */
	FAKE_OTHER_BRIDGE = 0x0010, /* to bus 2, which is conventional PCI */
	FAKE_DISK = 0x0018,
	FAKE_FIRMWARES = 0x0020, /* it has a reserved DMA region */
	FAKE_PF = 0x0100,
	FAKE_VF = 0x0180,
	FAKE_CONVENTIONAL = 0x0208,
};

enum {
	FAKE_EXPRESS = 0x40,
	FAKE_MSI = 0x80,
	FAKE_MSIX = 0xa0,
	FAKE_SRIOV = 0x100
};

void fake_boot(int iommu_kind);

#define CALL(name, ...) \
	manage(CLOISTER_CALL_##name, (const uint64_t[CALL_ARGUMENTS]){ __VA_ARGS__ })
#define SUCCEEDS(...)	     assert_int_equal(CALL(__VA_ARGS__).error, CLOISTER_OK)
#define REFUSES(reason, ...) assert_int_equal(CALL(__VA_ARGS__).error, CLOISTER_ERROR_##reason)

extern const struct paging_format fake_format;

#define FAKE_MSRS 0x800
extern uint64_t fake_msrs[FAKE_MSRS];

/* The ways and the bandwidth that the processor has been given for each class of service. */
extern uint64_t fake_classes[MAX_SHARES][2];

/* How many bells have sounded, and the last of them. */
extern struct fake_interrupts {
	unsigned int count;
	const struct cell *cell;
	uint32_t where;
} fake_interrupts;

/* Copies an argument into root's memory. */
hpa_t fake_buffer(const void *bytes, size_t size);
/* Puts the next page that no earlier call has used into the pool, scrubbed. */
hpa_t fake_pool_page(void);
/* Makes a cell out of the next pages and the next CPU that no earlier call has used. */
struct cell *fake_cell(unsigned int pages);

/* In fake_pci.c. The access functions return false for an address that is not theirs. */
void fake_pci_init(void);
bool fake_pci_access(struct access *access);
uint32_t *fake_config(uint32_t id, unsigned int reg);
hpa_t fake_bar(uint32_t id);

/*
 * In fake_iommu.c, which reads the tables as the specifications say and shares no definition with
 * the drivers. Like hardware, it answers from its caches until they are invalidated.
 */
bool fake_iommu_access(struct access *access);
/* The rights that a device has at an address, and where that leads.  */
enum rights fake_dma(uint32_t id, uint64_t address, hpa_t *to);
void fake_dma_fault(uint32_t id, uint64_t address);
struct route fake_interrupt(uint32_t id, struct message message);
