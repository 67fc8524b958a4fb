/* SPDX-License-Identifier: GPL-2.0-only */
/* What this machine's CPU is, and whether the hypervisor can run on it. */
#ifndef TOOLS_PROCESSOR_H
#define TOOLS_PROCESSOR_H

#include "system.h"

uint32_t processor_signature(void);
/* The text of /proc/cpuinfo, which the others take. */
void processor_describe(struct buffer *description);
/* The first CPU's, or "". */
struct path processor_field(const struct buffer *description, const char *name);
bool processor_is_intel(const struct buffer *description);
/* cloister.efi has the last word; this spares a reboot. */
bool processor_check(const struct buffer *description, struct error *error);

#endif
