/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gives each recorded client a seat, which is a connection of the replay. Those that came one after
 * another share one, so a trace of short connections needs only as many as were in use at once.
 */
#ifndef STORE_TOOL_SEATS_H
#define STORE_TOOL_SEATS_H

#include "base/bytes.h"

/* Returns how many seats there are. Once there are @plenty, none lingers empty. */
unsigned int seats_assign(struct bytes requests, unsigned int plenty);
unsigned int seat_of(uint32_t client);

#endif
