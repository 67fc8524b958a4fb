/* SPDX-License-Identifier: GPL-2.0-only */
/* Doorbells: the only way in which one cell can interrupt another. */
#pragma once

#include "core/cell.h"

extern uint8_t root_notify_vector;

/* These two are under the management lock. */
result_t news_subscribe(uint64_t vector, hpa_t word);
result_t bell_set(uint64_t number, struct cell *ringer, struct cell *listener, hpa_t word);
/* For any CPU of the ringer's, without that lock. */
result_t bell_ring(const struct cell *ringer, uint64_t number, bool from_user);
/* For any CPU: tells root that some cell has stopped or answered. */
void news_tell(void);
