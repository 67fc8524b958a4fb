/* SPDX-License-Identifier: GPL-2.0-only */
/* Real configuration space (PCI Express Base Specification 5.0, chapter 7), through ECAM. */
#pragma once

#include "core/machine.h"

enum {
	PCI_VENDOR = 0x00,
	PCI_COMMAND = 0x04,
	PCI_CLASS = 0x08,
	PCI_HEADER = 0x0c,
	PCI_BAR0 = 0x10,
	PCI_BUSES = 0x18, /* this and the next five are a bridge's */
	PCI_MEMORY_WINDOW = 0x20,
	PCI_PREFETCH_WINDOW = 0x24,
	PCI_PREFETCH_BASE_HIGH = 0x28,
	PCI_PREFETCH_LIMIT_HIGH = 0x2c,
	PCI_BRIDGE_ROM = 0x38,
	PCI_ROM = 0x30,
	PCI_CAPABILITIES = 0x34,
	PCI_INTERRUPT = 0x3c,
	PCI_HEADER_SIZE = 0x40,
	PCI_EXTENDED = 0x100,
};

/* Each of these is in the whole register of four bytes that holds it. */
#define COMMAND_MEMORY	      BIT(1)
#define COMMAND_MASTER	      BIT(2)
#define COMMAND_NO_INTX	      BIT(10)
#define COMMAND_BITS	      MASK(15, 0)
#define STATUS_CAPABILITIES   BIT(20)
#define HEADER_TYPE	      MASK(22, 16)
#define HEADER_MULTI_FUNCTION BIT(23)
#define BUSES_SECONDARY	      MASK(15, 8)
#define BUSES_SUBORDINATE     MASK(23, 16)
#define BRIDGE_BUS_RESET      BIT(22) /* in PCI_INTERRUPT */
#define BAR_IO		      BIT(0)
#define BAR_64		      BIT(2)
#define BAR_FLAGS	      MASK(3, 0)
#define ROM_ENABLED	      BIT(0)

#define HEADER_ENDPOINT 0
#define HEADER_BRIDGE	1

#define CAP_POWER   0x01
#define CAP_MSI	    0x05
#define CAP_EXPRESS 0x10
#define CAP_MSIX    0x11

#define EXTENDED_ACS   0x0d
#define EXTENDED_SRIOV 0x10

/* SR-IOV's registers, from its capability (9.3.3). */
enum {
	SRIOV_CONTROL = 0x08,
	SRIOV_NUM_VFS = 0x10,
	SRIOV_OFFSET_STRIDE = 0x14,
	SRIOV_DEVICE = 0x18,
	SRIOV_BAR0 = 0x24,
	SRIOV_SIZE = 0x40,
};

#define SRIOV_VF_ENABLE BIT(0)
#define SRIOV_VF_MEMORY BIT(3)
#define LOW_HALF	MASK(15, 0)
#define HIGH_HALF	MASK(31, 16)
#define DWORD		sizeof(uint32_t)

/* All ones where there is nothing. */
uint32_t config_read(uint32_t id, unsigned int reg);
void config_write(uint32_t id, unsigned int reg, unsigned int size, uint32_t value);
/* The register of four bytes as it would be after that write. */
uint32_t config_merge(uint32_t old, const struct access *write);

/* These return 0 if there is none. */
unsigned int config_find(uint32_t id, unsigned int capability);
unsigned int config_find_extended(uint32_t id, unsigned int capability);

bool config_is_bridge(uint32_t id);
/* The id under which an IOMMU sees the function: its own, unless a conventional bus is between. */
uint32_t config_requester(uint32_t id, bool *aliased);

/* Where a memory BAR or a ROM is. */
hpa_t config_bar_address(uint32_t id, unsigned int reg);
/* Its size, or 0. The function must not be decoding it. */
uint64_t config_bar_size(uint32_t id, unsigned int reg, bool rom);
/* Both, for `count` BARs; those that are no memory BAR, and the rest, are left empty. */
void config_read_bars(uint32_t id, unsigned int first_reg, unsigned int count,
		      struct range bars[CLOISTER_BARS]);
