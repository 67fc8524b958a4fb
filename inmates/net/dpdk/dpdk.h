/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files that drive a NIC through DPDK share. */
#ifndef NET_DPDK_H
#define NET_DPDK_H

#include <rte_ethdev.h>

#include "../stack/device.h"

#define QUEUE 0

static inline struct rte_mbuf *mbuf_of(struct packet *packet)
{
	return (struct rte_mbuf *)packet - 1;
}

static inline struct packet *packet_in(struct rte_mbuf *mbuf)
{
	return (struct packet *)(mbuf + 1);
}

/* Whether the environment names a device for DPDK. */
bool eal_has_device(void);
/* Starts DPDK's environment, and finds the port unless that is NULL. Complains on failure. */
int eal_start(uint16_t *port);

/* Returns whether the cell's first nic is a link, whose doorbell is then in net_epoll. */
bool link_port_open(uint8_t mac[NET_MAC_SIZE]);
/* Returns whether a link that had gone is back. */
bool link_port_recover(void);
/* As device_arm(), with nothing to undo. */
bool link_port_arm(void);
unsigned int link_port_receive(struct rte_mbuf **mbufs);
/* Releases those that it has sent, and returns how many. */
unsigned int link_port_send(struct rte_mbuf **mbufs, unsigned int count);

/* Whether the nic is `self-enforced`, as rules_open() has found. That complains on failure. */
extern bool rules_apply;
int rules_open(void);
/* Releases the frames that may not pass, closes the gaps, and returns how many are left. */
unsigned int rules_sift(struct rte_mbuf **mbufs, unsigned int count, bool from_cell);

/* Returns whether the port has a doorbell, which is then in net_epoll. */
bool doorbell_open(uint16_t port, const struct rte_eth_dev_info *info);
/* Whether the parent has finished a reset that took away the means to announce it. */
bool doorbell_was_wiped(void);
void doorbell_close(void);
void doorbell_arm(uint16_t port);
void doorbell_disarm(uint16_t port);

#endif
