/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cell's PCI functions, each named by its slot. A device's addresses are the inmate's own, so a
 * pointer can go straight into a descriptor. Setting up exits; registers and interrupts do not.
 */
#ifndef CLOISTER_INMATE_PCI_H
#define CLOISTER_INMATE_PCI_H

#include <stdbool.h>
#include <stdint.h>

#define PCI_ID		 0x00 /* the device's above the vendor's */
#define PCI_COMMAND	 0x04
#define PCI_CLASS	 0x08
#define PCI_BAR0	 0x10
#define PCI_CAPABILITIES 0x34

#define PCI_COMMAND_MEMORY  0x2
#define PCI_COMMAND_MASTER  0x4
#define PCI_CAPABILITY_MSIX 0x11

/* A register of four bytes. */
uint32_t pci_read(unsigned int slot, unsigned int reg);
void pci_write(unsigned int slot, unsigned int reg, uint32_t value);

/* The first slot after `after` with such a function, or 0. */
unsigned int pci_find(uint16_t vendor, uint16_t device, unsigned int after);

/* Where a capability is, or 0. */
unsigned int pci_find_capability(unsigned int slot, uint8_t id);

/* Lets the function do DMA, and so also interrupt. */
void pci_enable(unsigned int slot);

/* Maps a memory BAR uncached. NULL if there is none. */
volatile void *pci_map_bar(unsigned int slot, unsigned int bar);

/*
 * Turns MSI-X on, and sends an entry's interrupt to the CPU with that APIC id. Returns false if the
 * function has no such entry.
 */
bool msix_route(unsigned int slot, unsigned int entry, uint32_t destination, unsigned int vector);

#endif
