/* SPDX-License-Identifier: BSD-2-Clause */
/* The machine that a cell sees: its address space, its few emulated devices and its CPUID leaves.
 */
#pragma once

#include <cloister/types.h>

#define CLOISTER_PAGE_SIZE  0x200000ULL /* memory changes owner in these */
#define CLOISTER_FRAME_SIZE 0x1000ULL	/* and is granted in these */

/* Memory starts at 0 and skips two holes: one for devices, and AMD's HyperTransport range. */
#define CLOISTER_LOW_HOLE_START	 0xc0000000ULL
#define CLOISTER_LOW_HOLE_END	 0x100000000ULL
#define CLOISTER_HIGH_HOLE_START 0xfd00000000ULL
#define CLOISTER_HIGH_HOLE_END	 0x10000000000ULL

#define CLOISTER_CONSOLE_ADDRESS 0xfe000000ULL /* struct cloister_console */
#define CLOISTER_IOAPIC_ADDRESS	 0xfec00000ULL /* edge-triggered only */
#define CLOISTER_IOAPIC_PINS	 24

/*
 * PCI bus 0, through ports 0xcf8 and 0xcfc, with a host bridge in slot 0. BARs cannot be moved.
 * A device's addresses are the cell's. An MSI names one of the cell's CPUs, as it would with no
 * remapping.
 */
#define CLOISTER_PCI_SLOTS 32

#define CLOISTER_UART_PORT 0x3f8 /* a 16550A */
#define CLOISTER_UART_PIN  4

/* The ACPI sleep control and status registers, and the reset register; each is one byte. */
#define CLOISTER_SLEEP_PORT	0x600
#define CLOISTER_SLEEP_TYPE_OFF 5
#define CLOISTER_RESET_PORT	0xcf9
#define CLOISTER_RESET_VALUE	6

/* Leaves from 0x40000000 are KVM's, for kvmclock. EBX and ECX of this one spell "Cloister". */
#define CLOISTER_CPUID_SIGNATURE 0x40000100
#define CLOISTER_SIGNATURE_EBX	 0x696f6c43
#define CLOISTER_SIGNATURE_ECX	 0x72657473
/* EAX: CLOISTER_ABI. EBX: the TSC's kHz. ECX: the undivided APIC timer's kHz. EDX: the cell's id.
 */
#define CLOISTER_CPUID_INFO 0x40000101

#define CLOISTER_ABI 2

/* Where the byte at `offset` of a cell's memory appears in the cell. */
static inline gpa_t cloister_guest_address(uint64_t offset)
{
	gpa_t address = offset;

	if (address >= CLOISTER_LOW_HOLE_START)
		address += CLOISTER_LOW_HOLE_END - CLOISTER_LOW_HOLE_START;
	if (address >= CLOISTER_HIGH_HOLE_START)
		address += CLOISTER_HIGH_HOLE_END - CLOISTER_HIGH_HOLE_START;
	return address;
}
