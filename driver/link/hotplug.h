/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes a Linux cell use more or fewer CPUs and memory. One thread calls these. */
#ifndef CLOISTER_LINK_HOTPLUG_H
#define CLOISTER_LINK_HOTPLUG_H

#include "protocols.h"
#include <cloister/link-control.h>

/* hotplug_cpus.c */

int hotplug_cpus_start(void);
void hotplug_cpus_stop(void);
void hotplug_add_cpus(const struct cloister_holdings *wanted);
void hotplug_remove_cpus(const struct cloister_holdings *wanted);
void hotplug_list_cpus(struct cloister_holdings *used);

/* hotplug_memory.c: goes as far as it can until a signal comes, and returns the size reached. */

u64 hotplug_set_memory(u64 boot_memory, u64 wanted);

#endif
