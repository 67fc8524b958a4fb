/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of an IO-APIC (Intel 82093AA), real or emulated. */
#pragma once

#include "x86/x86.h"

#define IOREGSEL   0x00
#define IOWIN	   0x10
#define IOAPIC_EOI 0x40 /* from version 0x20 */

#define IOAPICID  0
#define IOAPICVER 1
#define IOREDTBL  0x10

#define IOAPICVER_LAST_PIN MASK(23, 16)

#define ROUTE_BUSY	       BIT(12)
#define ROUTE_LOW_ACTIVE       BIT(13)
#define ROUTE_REMOTE_IRR       BIT(14)
#define ROUTE_MASKED	       BIT(16)
#define ROUTE_DESTINATION      MASK(63, 56)
#define ROUTE_DESTINATION_HIGH MASK(55, 49) /* KVM's extension, for APIC ids above 255 */

/* The route as a command in the ICR's format. */
static inline uint64_t route_command(uint64_t route)
{
	return (route & (ICR_VECTOR | ICR_DELIVERY | ICR_LOGICAL)) |
	       PLACE(FIELD(route, ROUTE_DESTINATION_HIGH) << 8 | FIELD(route, ROUTE_DESTINATION),
		     ICR_DESTINATION);
}

/* A route is two registers. */
static inline void route_set_half(uint64_t *route, unsigned int index, uint32_t value)
{
	*route = index % 2 ? join(value, *route)
			   : join(*route >> 32, value & ~(ROUTE_BUSY | ROUTE_REMOTE_IRR));
}

static inline uint32_t route_half(uint64_t route, unsigned int index)
{
	return route >> (index % 2 ? 32 : 0);
}
