/* SPDX-License-Identifier: GPL-2.0-only */
/* MSI and MSI-X (PCI Express Base 5.0, 7.7.1 and 7.7.2), mediated alike for root and for cells. */
#pragma once

#include "pci/function.h"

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
