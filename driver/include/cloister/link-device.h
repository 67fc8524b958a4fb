/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link, for Linux's programs: /dev/cloister-links/NAME in a cell, and
 * /dev/cloister-links/CELL/NAME in root. Links whose end the kernel runs have no such file.
 *
 * read(), write() and poll() make it a stream, and mmap() shows the whole link. A program may
 * instead run <cloister/ring.h> on that mapping, with no system call until it sleeps or wakes its
 * peer. poll() gives POLLHUP once the peer is gone for good.
 *
 * When the last writer closes, the peer reads one end of file. A write of at most PIPE_BUF bytes is
 * never split, so 64-byte messages arrive whole. A peer that stops, restarts or breaks the ring
 * gives each open file ECONNRESET once, and one that is gone for ever after; writes then get EPIPE.
 */
#pragma once

#include <linux/ioctl.h>
#include <cloister/link.h>
#include <cloister/ring.h>

#define CLOISTER_LINK_FOLDER "/dev/cloister-links"

#define CLOISTER_LINK_DESCRIBE _IOR(0xc1, 0x80, struct cloister_link)
/*
 * Leaves the rings to this open file until it is closed. EBUSY if another is using them. The kernel
 * has opened a session, which cloister_ring_resume() goes on with.
 */
#define CLOISTER_LINK_TAKE_RINGS _IO(0xc1, 0x81)
/* Then: arms the bell. poll() gives POLLIN until then, and again once it has rung. */
#define CLOISTER_LINK_ARM _IO(0xc1, 0x82)
/* And rings the peer's. */
#define CLOISTER_LINK_RING _IO(0xc1, 0x83)

struct cloister_link_broadcast {
	struct cloister_message message;
	char group[CLOISTER_LINK_NAME_SIZE]; /* empty for all */
	uint32_t sent, missed; /* out: links that took it, and that were full or busy */
};

/* On any link's file: sends to every USER link in the group, and waits for none. */
#define CLOISTER_LINK_BROADCAST _IOWR(0xc1, 0x84, struct cloister_link_broadcast)
