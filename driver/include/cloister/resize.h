/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests of /dev/cloister that resize and account for cells; control.h has the rules. */
#ifndef CLOISTER_RESIZE_H
#define CLOISTER_RESIZE_H

#include <cloister/control.h>
#include <cloister/core-boot.h>

#define CLOISTER_MAX_RESIZE_TIMEOUT_MS 3600000

#define CLOISTER_RESIZE_WHOLE_CORES 1 /* a CPU leaves only together with its SMT siblings */
/* Refuses with RESIZING unless `resizes` is right, since the plan was made for other sizes then. */
#define CLOISTER_RESIZE_IF_UNCHANGED 2

/*
 * RESIZE_BEGIN gives the cell what it is to gain, and waits for no cell. RESIZE_FINISH, or closing
 * the file, then asks the cell, and takes what it has let go of. So the caller need not keep other
 * programs out while a cell is slow. A file and a cell each have one resize at a time.
 *
 * Unlike other requests, a FINISH that is refused may have done a part. If the heir refused,
 * `request.cell` names it.
 */
struct cloister_resize_request {
	struct cloister_request request;
	struct cloister_array gained, lost; /* CPUs, uint32_t */
	uint64_t memory;		    /* the new size, or 0 to keep it */
	char heir[CLOISTER_NAME_SIZE];	    /* gets what the cell loses; may be empty */
	uint32_t timeout_ms;		    /* for each Linux cell */
	uint32_t flags;
	uint64_t resizes; /* the sum of both cells' counts, as CELL_USAGE gave them */
};

/* Sizes are in bytes. All but `timeout_ms` comes out. */
struct cloister_usage_request {
	struct cloister_request request;
	uint32_t timeout_ms; /* for a running Linux cell's figures; with 0 they are the last call's
			      */
	uint32_t has_figures;
	uint64_t resizes;
	uint64_t owned_cpu_ns; /* summed over its CPUs, since it was made */
	uint64_t boot_memory;  /* what its next start shows it; 0 without an image */
	uint64_t image_memory; /* the least in which that image fits */
	/* A Linux cell's own word, if `has_figures`. */
	uint64_t busy_cpu_ns, used_memory;
	uint64_t block_size; /* in which it gains and loses memory */
	/* Of a core cell: 1 for each node that has stayed where a resize unparked it. */
	uint8_t unparked[CLOISTER_MAX_NODES];
};

#define CLOISTER_RESIZE_BEGIN  CLOISTER_IOCTL(0x70, cloister_resize_request)
#define CLOISTER_RESIZE_FINISH CLOISTER_IOCTL(0x71, cloister_request)
#define CLOISTER_CELL_USAGE    CLOISTER_IOCTL(0x72, cloister_usage_request)
/* Asks a running Linux cell to shut down in order, and does not wait. */
#define CLOISTER_CELL_POWER_OFF CLOISTER_IOCTL(0x73, cloister_request)

#endif
