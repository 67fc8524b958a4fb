/* SPDX-License-Identifier: GPL-2.0-only */
/* On the host, the direct map is a block of the test's memory. Every file gets this first. */
extern char *cell_memory;
#define CORE_DIRECT_MAP ((uintptr_t)cell_memory)
