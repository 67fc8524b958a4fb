/* SPDX-License-Identifier: GPL-2.0-only */
/* Machine checks on CPUs where root's Linux is not there to take them. */
#pragma once

#include "core/base.h"

/*
 * Ends the calling CPU's machine check, and returns whether what it was running can go on. If not,
 * `error` is the status of the bank that says so, or 0.
 */
bool machine_check_end(uint64_t *error);
