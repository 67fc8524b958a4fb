/* SPDX-License-Identifier: GPL-2.0-only */
/* What Bochs calls, through bochs/instrument.h. After a change here, remove build/deps/bochs. */
#pragma once

#include <stdint.h>

#include "host-ports.h"

#define BOCHS_HOOK __attribute__((weak)) /* since it is not there when Bochs is linked */

BOCHS_HOOK void bochs_cpu_added(unsigned int cpu, const uint64_t *instructions);
BOCHS_HOOK uint32_t bochs_port_read(uint16_t port);
BOCHS_HOOK void bochs_port_write(uint16_t port, unsigned int size, uint32_t value);
BOCHS_HOOK void bochs_guest_left(unsigned int cpu, uint32_t reason);
/* The host's at the end of an exit, or the guest's at the end of an entry. */
BOCHS_HOOK void bochs_state_loaded(unsigned int cpu);

/* How many all CPUs have run. */
uint64_t bochs_instructions(void);
