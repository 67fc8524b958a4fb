/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cell's `storage` on an NVMe function. Root keeps the controller's registers and admin queue.
 * Before each start it creates I/O queues, in a window of its own frames that it grants to the cell
 * and the function. The cell also gets the doorbells, in the second frame of BAR 0, and MSI-X.
 */
#ifndef CLOISTER_STORAGE_H
#define CLOISTER_STORAGE_H

#include <cloister/platform.h>

/* The window of the function in a PCI slot. It starts with a struct cloister_storage. */
#define CLOISTER_STORAGE_WINDOW(slot) (0xfe400000ULL + (slot)*0x40000ULL)
#define CLOISTER_STORAGE_WINDOW_SIZE  0x21000
#define CLOISTER_STORAGE_MAGIC	      0x3130726f74736c63ULL /* "clstor01" */
#define CLOISTER_STORAGE_NAMESPACES   8
#define CLOISTER_STORAGE_QUEUE_DEPTH  64 /* at most; each queue has a frame */

/* Each namespace has two pairs of queues, since a queue's interrupt cannot be turned off. */
enum cloister_storage_pair {
	CLOISTER_STORAGE_POLLED,
	CLOISTER_STORAGE_WAKING, /* raises the MSI-X vector that is the namespace's index */
	CLOISTER_STORAGE_PAIRS
};

struct cloister_storage_queues {
	uint32_t submissions, completions;		   /* offsets in the window */
	uint32_t submission_doorbell, completion_doorbell; /* offsets in the doorbells' frame */
	/* The cell's own, so that whoever opens the queues next can go on. They start as 0, 0, 1.
	 */
	uint16_t tail, head, phase, reserved;
};

struct cloister_storage_namespace {
	uint32_t id;
	uint16_t block_shift;
	uint16_t claimed; /* the cell's own: a program is using the queues */
	uint64_t blocks;
	struct cloister_storage_queues pairs[CLOISTER_STORAGE_PAIRS];
};

struct cloister_storage {
	uint64_t magic;
	uint32_t queue_depth;
	uint32_t max_transfer; /* bytes in one command */
	uint32_t volatile_cache;
	uint32_t namespace_count;
	struct cloister_storage_namespace namespaces[CLOISTER_STORAGE_NAMESPACES];
};

/*
 * The library OS shows programs the cell's first, second... function of the NVMe class as this
 * file. mmap() at offset 0 gives the window, and at CLOISTER_STORAGE_DOORBELLS the doorbells'
 * frame.
 */
#define CLOISTER_STORAGE_DEVICE	   "/dev/storage%u"
#define CLOISTER_STORAGE_DOORBELLS 0x100000

/* ioctl: pins whole pages of the program's, opens them to the function, and says where they are. */
#define CLOISTER_STORAGE_MAP   0xc180
#define CLOISTER_STORAGE_UNMAP 0xc181 /* ignores `frames` */

struct cloister_storage_mapping {
	void *address;
	uint64_t size;
	gpa_t *frames; /* out: one for each 4 KiB */
};

/* ioctl: adds 1 to an eventfd at each interrupt of an MSI-X vector; -1 ends that. */
#define CLOISTER_STORAGE_NOTIFY 0xc182

struct cloister_storage_notify {
	uint32_t vector;
	int32_t eventfd;
};

#endif
