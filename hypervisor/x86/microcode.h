/* SPDX-License-Identifier: GPL-2.0-only */
/* The one update in microcode.bin, which `cloister install` has picked for this machine. */
#pragma once

#include "core/base.h"

#define INTEL_HEADER_SIZE 48

/* Both vendors' updates start like this, with Intel's names. */
struct microcode {
	uint32_t header_version; /* AMD has a date here */
	uint32_t revision;
	uint32_t date, signature, checksum, loader_revision, platforms, data_size, total_size;
};

/*
 * Whether to give an update to a CPU that runs `current`. The disk may have moved to another
 * machine. Intel's CPUs ignore what is not theirs, but AMD's fault; there the upper bits of a
 * revision name the model.
 */
static inline bool microcode_applies(const struct microcode *update, size_t size, bool intel,
				     uint32_t current)
{
	if (size <= INTEL_HEADER_SIZE || (update->header_version == 1) != intel)
		return false;
	if (intel)
		return update->total_size == size && (int32_t)update->revision > (int32_t)current;
	return update->revision >> 8 == current >> 8 && update->revision > current;
}

/* Updates the calling CPU if it can, and returns the revision that it then runs. */
uint32_t microcode_load(void);
