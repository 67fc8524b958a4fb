/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cell's `storage` on an NVMe function. Root keeps the controller's registers and admin queue.
 * Before each start it creates I/O queues, in a window of its own frames that it grants to the cell
 * and the function. The cell also gets the doorbells, in the second frame of BAR 0, and MSI-X.
 */
#pragma once

#include <cloister/platform.h>

/* The window of the function in a PCI slot. It starts with a struct cloister_storage. */
#define CLOISTER_STORAGE_WINDOW(slot) (0xfe400000ULL + (slot)*0x40000ULL)
#define CLOISTER_STORAGE_WINDOW_SIZE  0x21000
/* Where the function sees the window. Root's admin queue follows it, for the function alone. */
#define CLOISTER_STORAGE_DMA(slot) (0xff000000ULL + (slot)*0x40000ULL)
#define CLOISTER_STORAGE_DOORBELLS 0x1000 /* in BAR 0 */

#define CLOISTER_STORAGE_MAGIC	      0x3130726f74736c63ULL /* "clstor01" */
#define CLOISTER_STORAGE_NAMESPACES   4
#define CLOISTER_STORAGE_QUEUE_DEPTH  64 /* at most; each queue has a frame */
#define CLOISTER_STORAGE_SCRATCH_SIZE 0x4000

/* Each namespace has two pairs of queues, since a queue's interrupt cannot be turned off. */
enum cloister_storage_pair {
	CLOISTER_STORAGE_POLLED,
	CLOISTER_STORAGE_WAKING, /* raises the MSI-X vector that is the namespace's index */
	CLOISTER_STORAGE_PAIRS
};

struct cloister_storage_queues {
	uint32_t submissions, completions;		   /* offsets in the window */
	uint32_t submission_doorbell, completion_doorbell; /* offsets in the doorbells' frame */
	/* The cell's own, so that whoever opens the queues next can go on. Root sets 0, 0 and 1. */
	uint16_t tail, head, phase, reserved;
};

struct cloister_storage_namespace {
	uint32_t id;
	uint32_t block_shift;
	uint64_t blocks;
	uint32_t scratch; /* the offset in the window of room for PRP lists */
	uint32_t claimed; /* the cell's own: a program is using the queues */
	struct cloister_storage_queues pairs[CLOISTER_STORAGE_PAIRS];
};

struct cloister_storage {
	uint64_t magic;
	gpa_t dma_address; /* of the window */
	uint32_t queue_depth;
	uint32_t max_transfer; /* bytes in one command */
	uint32_t volatile_cache;
	uint32_t namespace_count;
	struct cloister_storage_namespace namespaces[CLOISTER_STORAGE_NAMESPACES];
};
