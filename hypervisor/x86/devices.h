/* SPDX-License-Identifier: GPL-2.0-only */
/* The devices that the hypervisor emulates or mediates. Any CPU may call these. */
#pragma once

#include "x86/exit.h"

#define UART_PORTS 8

/* One byte, at an address from 0. */
void uart_access(struct cell *cell, struct access *access);

void cell_ioapic_reset(struct cell_ioapic *ioapic);
void cell_ioapic_access(struct cell *cell, struct access *access);
/* The caller holds the device lock. */
void cell_ioapic_pulse(struct cell *cell, unsigned int pin);

void root_ioapics_init(void);
bool root_ioapic_at(hpa_t address);
void root_ioapic_access(struct cell *cell, struct access *access);

void ports_trap_root_config(void);
