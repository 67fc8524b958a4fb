/* SPDX-License-Identifier: GPL-2.0-only */
/* The patterns of KEYS and SCAN. Unlike fnmatch(), they work on any bytes. */
#ifndef STORE_BASE_PATTERN_H
#define STORE_BASE_PATTERN_H

#include "base/bytes.h"

bool pattern_matches(struct bytes pattern, struct bytes text);

#endif
