/* SPDX-License-Identifier: GPL-2.0-only */
/* Serves <cloister/link-disk.h> from a file or a block device. */
#ifndef CLOISTERD_DISK_H
#define CLOISTERD_DISK_H

#include "port.h"

#define DISK_SECTOR 512

struct disk {
	struct port *port;
	struct disk_state *state;
	int file;
	uint64_t size;
	uint32_t block_size;
	bool read_only;
	bool can_try;			    /* a read that does not wait */
	uint64_t foreseen;		    /* in the ring: reads before this have been started */
	struct cloister_disk_limits limits; /* that `paid_until` was reckoned by */
	uint64_t paid_until;
};

/* Sets errno on failure. */
bool disk_open(struct disk *disk, struct port *port, int file);
struct server disk_server(struct disk *disk);

#endif
