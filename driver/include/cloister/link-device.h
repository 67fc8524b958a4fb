/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link, for Linux's programs: /dev/cloister-links/NAME in a cell, and
 * /dev/cloister-links/CELL/NAME in root. Links whose end the kernel runs have no such file.
 *
 * read(), write() and poll() make it a stream, and mmap() shows the whole link. A program may
 * instead run <cloister/ring.h> on that mapping, with no system call until it sleeps or wakes its
 * peer. poll() gives POLLHUP once the peer is gone for good.
 */
#pragma once

#include <linux/ioctl.h>
#include <cloister/link.h>

#define CLOISTER_LINK_FOLDER "/dev/cloister-links"

#define CLOISTER_LINK_DESCRIBE _IOR(0xc1, 0x80, struct cloister_link)
/* Leaves the rings to this open file until it is closed. EBUSY if another is using them. */
#define CLOISTER_LINK_TAKE_RINGS _IO(0xc1, 0x81)
/* Then: arms the bell. poll() gives POLLIN once it has rung, until it is armed again. */
#define CLOISTER_LINK_ARM _IO(0xc1, 0x82)
/* And rings the peer's. */
#define CLOISTER_LINK_RING _IO(0xc1, 0x83)
