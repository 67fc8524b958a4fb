/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypervisor's own address space and descriptor tables. */
#pragma once

#include "core/cpu.h"

/* The long-mode format with supervisor rights; nested paging on AMD has it with user rights. */
uint64_t long_mode_leaf(hpa_t address, enum rights rights, enum level level);
uint64_t long_mode_branch(hpa_t table, enum level level);
bool long_mode_is_leaf(uint64_t entry);
enum rights long_mode_rights(uint64_t leaf);

void host_space_init(struct frame_store *store);
struct cpu *host_make_cpu(struct frame_store *store, uint32_t apic_id);

void traps_init(void);
/* The second kind of table makes every interrupt do nothing, for draining the APIC. */
void traps_load(bool ignore_interrupts);
