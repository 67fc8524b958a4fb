/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder share. */
#ifndef LIBOS_NETWORK_INTERNAL_H
#define LIBOS_NETWORK_INTERNAL_H

#include "network/network.h"
#include "threads/cores.h"

/* Why a frame is in a core's mailbox. */
enum errand {
	ERRAND_RECEIVE,
	ERRAND_SEND,
	ERRAND_CONNECTION, /* its bytes are a pointer to one that moves in */
};

static inline bool has_the_nic(void)
{
	return this_core == HOME_CORE;
}

/* open.c */

/* Publishes the first core's addresses, or adopts them. */
void addresses_share(void);
/* A short sleep that no signal ends. */
void network_nap(void);

/* rounds.c */

bool rounds_start(void);
/* Has a round run soon, from wherever it is called. */
void network_ring(void);

/* driver.c, on the first core */

/* Returns whether the cell has a nic that works; if not, the console says why. It sleeps. */
bool driver_start(struct nic_traits *traits, struct addressing *wanted);
/* The next two need this. It is false while the driver does its chores. */
bool driver_is_ready(void);
unsigned int driver_receive(struct frame *const *frames);
void driver_send(const struct departure *departures, unsigned int count);
bool driver_arm(void);
void driver_disarm(void);

/* mailbox.c */

/* Takes over the frame, and drops it if that core is far behind. */
void mailbox_post(struct core *core, struct frame *frame, enum errand errand);
void mailbox_post_copy(struct core *core, const struct departure *departure, enum errand errand);
bool mailbox_has_work(void);
/* Runs this core's errands, and gives a batch of frames to receive. */
unsigned int mailbox_serve(struct frame **frames);
/* While a core is awake it looks by itself, and nobody rings. Falling asleep fails if mail waits.
 */
void mailbox_wake_up(void);
bool mailbox_fall_asleep(void);
bool mailbox_is_open(const struct core *core);

/* steering.c */

/* Takes the nic's `port-cores`. */
void steering_init(const char *text);
/* Hands on the frames that are another core's, closes the gaps, and returns how many are left. */
unsigned int steer(struct frame **frames, unsigned int count);

#endif
