/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Between the library OS and the image libos-nic, an ordinary Linux program with the NIC's drivers.
 *
 * The program opens the device, and then parks in an ioctl. While it is parked the library OS
 * calls its functions directly, and they never block. It is let go now and then for its chores.
 */
#ifndef NET_DRIVER_H
#define NET_DRIVER_H

#include <sys/ioctl.h>

#include "../embedded/frames.h"
#include "../stack/addressing.h"

#define DRIVER_DESCRIPTOR 3
/* The size in it tells a driver of another build. */
#define DRIVER_PARK _IOWR('N', 1, struct nic_driver)

struct nic_driver {
	/* Fills frames from the front, and returns how many. There are FRAME_BATCH. */
	unsigned int (*receive)(struct frame *const *frames);
	void (*send)(const struct departure *departures, unsigned int count);
	/* As in stack/device.h. */
	bool (*arm)(void);
	void (*disarm)(void);
	int doorbell; /* a descriptor that becomes readable */
	struct nic_traits traits;
	struct addressing wanted;
	struct multicast_groups groups; /* as the library OS wants them, when the ioctl returns */
};

#endif
