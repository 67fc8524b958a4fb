/* SPDX-License-Identifier: BSD-2-Clause */
/* What setsockopt() has set. An accepted socket starts with its listener's. */
#ifndef LIBOS_OPTIONS_H
#define LIBOS_OPTIONS_H

#include <sys/socket.h>

#include "base/base.h"

#define IDLE_OPTIONS 28

struct options {
	int reuse_address, reuse_port, broadcast, receive_buffer;
	int free_bind, ipv6_only, ipv4_packet_info, ipv6_packet_info, cork;
	struct linger linger;
	uint64_t receive_patience, send_patience; /* nanoseconds; 0 is for ever */
	int idle[IDLE_OPTIONS];			  /* those that are kept, and change nothing */
};

void options_init(struct options *options);

#endif
