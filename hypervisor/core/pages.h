/* SPDX-License-Identifier: GPL-2.0-only */
/* The ownership of memory. The caller holds the management lock. */
#pragma once

#include "core/cell.h"

/* At boot: everything is root's but the hypervisor's own memory. */
void pages_init(struct frame_store *store);

/* Moves pages between owners; a cell's come and go at its end. On refusal nothing has changed. */
result_t pages_give(struct cell *from, struct cell *to, const hpa_t *list, size_t count);
result_t page_scrub(hpa_t page);

/* Whether all of a range is RAM of root's. */
bool pages_are_roots(hpa_t start, uint64_t size);
/* A page stays with its owner while it is pinned. */
void pages_pin(hpa_t start, uint64_t size, int change);
