/* SPDX-License-Identifier: GPL-2.0-only */
/* Root's hypercalls. */
#pragma once

#include "core/base.h"

#define CALL_ARGUMENTS 4

/*
 * One CPU manages at a time, and may wait for any other to answer a kick. So nobody waits for this
 * lock in the hypervisor: a CPU that cannot have it lets its guest try the instruction again.
 */
extern lock_t management_lock;

/* The caller holds the lock. */
result_t manage(uint64_t call, const uint64_t arguments[CALL_ARGUMENTS]);
