/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files that drive a NIC through DPDK share. */
#ifndef NET_DPDK_H
#define NET_DPDK_H

#include <rte_ethdev.h>

#include "../stack/device.h"

#define QUEUE 0

/* Starts DPDK's environment and finds the port. Complains on failure. */
int eal_start(uint16_t *port);

/* Returns whether the port has a doorbell, which is then in net_epoll. */
bool doorbell_open(uint16_t port, const struct rte_eth_dev_info *info);
/* Whether the parent has finished a reset that took away the means to announce it. */
bool doorbell_was_wiped(void);
void doorbell_close(void);
void doorbell_arm(uint16_t port);
void doorbell_disarm(uint16_t port);

#endif
