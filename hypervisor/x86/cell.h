/* SPDX-License-Identifier: GPL-2.0-only */
/* The x86 part of struct cell: its permission maps and its two emulated devices. */
#pragma once

#include "core/base.h"

#define UART_INPUT_SIZE 256

struct uart {
	uint8_t ier, fcr, lcr, mcr, scr, divisor[2];
	bool transmitter_interrupt; /* the transmitter has emptied since the guest last asked */
	bool line;		    /* the interrupt line's level */
	uint32_t typed, taken;
	uint8_t input[UART_INPUT_SIZE];
};

struct cell_ioapic {
	uint8_t selected;
	uint32_t id;
	uint64_t routes[CLOISTER_IOAPIC_PINS];
};

struct arch_cell {
	uint8_t *msr_map;  /* in the back end's format */
	uint8_t *port_map; /* a set bit makes that port exit */
	lock_t device_lock;
	uint32_t pci_address; /* port 0xcf8 */
	struct uart uart;
	struct cell_ioapic ioapic;
};
