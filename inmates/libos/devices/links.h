/* SPDX-License-Identifier: BSD-2-Clause */
/* Links in the library OS. Its own parts use <cloister/link-end.h>, whose waits hold up the core.
 */
#pragma once

#include "../../link/directory.h"
#include "base/base.h"

/* Holds up the core until a bell that was armed last has rung, or for that long at most. */
void links_hold_core(uint64_t timeout);
/* Runs when any bell of this core's may have rung. */
void link_files_serve(void);
