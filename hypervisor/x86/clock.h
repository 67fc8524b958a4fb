/* SPDX-License-Identifier: GPL-2.0-only */
/* The rates of the TSC and the APIC timer, and kvmclock, which tells them to a stock kernel. */
#pragma once

#include "core/base.h"

#define MSR_KVM_WALL_CLOCK  0x4b564d00
#define MSR_KVM_SYSTEM_TIME 0x4b564d01

extern uint32_t tsc_khz, apic_timer_khz;

/* Takes 50 ms, and uses this CPU's APIC timer. */
void clock_calibrate(void);
void clock_delay(uint64_t microseconds);
/* Returns false for #GP. */
bool kvmclock_write(uint32_t msr, uint64_t value);
