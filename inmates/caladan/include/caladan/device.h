/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The block interface under Caladan. Requests may end in any order, and until a flush that was
 * submitted after a write ended has itself ended, a crash may leave anything in that write's
 * blocks.
 */
#ifndef CALADAN_DEVICE_H
#define CALADAN_DEVICE_H

#include <caladan.h>

enum caladan_operation {
	CALADAN_READ,
	CALADAN_WRITE,
	CALADAN_FLUSH,
};

struct caladan_request {
	enum caladan_operation operation;
	void *buffer;
	uint64_t offset, size; /* whole blocks, in bytes */
	/* The device calls this once, from its poll(). The request is the caller's again. */
	void (*done)(struct caladan_request *request, int error);
	/* The device's own, until then. */
	struct caladan_request *next;
	uint64_t progress;
	unsigned int parts;
	int error;
};

struct caladan_device_operations {
	/* Takes any number of requests of any size. */
	void (*submit)(struct caladan_device *device, struct caladan_request *request);
	/* Takes one or more completions, and says whether there were any. */
	bool (*poll)(struct caladan_device *device);
	/* True if `descriptor` will become readable when the next request is complete. */
	bool (*may_sleep)(struct caladan_device *device);
	/* Prepares whole pages for transfers. Both are NULL if there is nothing to prepare. */
	int (*map)(struct caladan_device *device, void *memory, size_t size);
	void (*unmap)(struct caladan_device *device, void *memory);
	/* Whether this can be a request's buffer. Whole blocks of mapped pages always can. */
	bool (*reaches)(struct caladan_device *device, const void *memory, size_t size);
	void (*close)(struct caladan_device *device);
};

struct caladan_device {
	const struct caladan_device_operations *operations;
	uint64_t size;
	int descriptor;
	bool writes_through;   /* a write is durable when it ends */
	bool needs_huge_pages; /* for map() */
	bool may_block;	       /* set while the program has nothing to do but wait */
};

#endif
