/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypervisor's log: a ring of text lines that root reads. Any CPU may write. */
#pragma once

#include "core/base.h"

/* Understands %s, %u, %x, %lu and %lx, with a width that pads with zeroes. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whatever a guest or a device can cause at will is logged only while its limit allows. */
struct log_limit {
	uint64_t next_line_at;
};

bool log_allows(struct log_limit *limit);

/* The positions of the oldest byte kept, and after the newest. */
struct range log_extent(void);
size_t log_read(uint64_t position, char *to, size_t size);
