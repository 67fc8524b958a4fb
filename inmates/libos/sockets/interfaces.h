/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's interfaces as Linux would list them: lo, and eth0 if the stack has a nic. */
#ifndef LIBOS_INTERFACES_H
#define LIBOS_INTERFACES_H

#include "network/network.h"

struct interface {
	const char *name;
	int index, mtu;
	unsigned short flags, hardware; /* IFF_* and ARPHRD_* */
	uint8_t mac[NET_MAC_SIZE];
	struct addressing addresses;
};

/* Returns false if there is none with that index. They count from 1. */
bool interface_describe(int index, struct interface *interface);

#endif
