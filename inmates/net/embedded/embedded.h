/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The stack inside another system, its host, which has the loop and brings the frames. It has the
 * TCP and UDP of cloister/net.h, and stack/extras.h. Of the C library it needs mem*(), malloc() and
 * its kin, getrandom() and errno.
 */
#ifndef NET_EMBEDDED_H
#define NET_EMBEDDED_H

#include "../stack/extras.h"
#include "frames.h"

int embedded_start(const struct nic_traits *traits, unsigned int max_connections, uint64_t now_us);
/* One round, with up to FRAME_BATCH frames that it takes over. Returns whether it found work. */
bool embedded_round(struct frame *const *frames, unsigned int count, uint64_t now_us);
/* Between rounds: before calls that may start a timer, and to send what calls have queued. */
void embedded_set_clock(uint64_t now_us);
void embedded_flush(void);
/* When the next round is due, if no frame comes. */
uint64_t embedded_due_us(void);

/* Another instance may give back what this one took. */
struct frame *frame_take(void);
void frame_give(struct frame *frame);

/* The host has these. A block is aligned to its FRAME_BLOCK_SIZE. */
void *host_take_block(void);
void host_give_block(void *block);
void host_send(const struct departure *departures, unsigned int count);
void host_set_multicast(const struct multicast_groups *groups);

#endif
