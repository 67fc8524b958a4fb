/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which earlier request a request depends on: one on the same key, if either of them writes. Going
 * by that, a replay ends with the same data at any speed and on any number of connections.
 */
#ifndef STORE_TOOL_ORDER_H
#define STORE_TOOL_ORDER_H

#include "base/bytes.h"

/*
 * Takes the requests in the trace's order, numbered from 1. Returns the last that has to be
 * answered before this one is sent, or 0. Those of its own connection are in order anyway, and do
 * not count.
 */
uint64_t order_add(uint64_t number, struct bytes events, unsigned int copy,
		   unsigned int connection);

#endif
