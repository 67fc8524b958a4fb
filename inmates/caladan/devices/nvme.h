/* SPDX-License-Identifier: BSD-2-Clause */
/* One namespace, on the I/O queues that root made for it. */
#ifndef CALADAN_NVME_H
#define CALADAN_NVME_H

#include <cloister/nvme.h>
#include <cloister/storage.h>

#include "devices.h"

#define NVME_TIMEOUT	   30 /* seconds with commands under way and none ending */
#define NVME_PRP_ALIGNMENT 4
#define NVME_PAGE	   CLOISTER_FRAME_SIZE
#define NVME_COMMANDS	   32 /* under way at once */
#define NVME_LIST_LENGTH   64 /* of a command's PRP list */

_Static_assert(NVME_COMMANDS *NVME_LIST_LENGTH * sizeof(gpa_t) <= CLOISTER_STORAGE_SCRATCH_SIZE,
	       "PRP lists");

struct nvme_pair {
	struct cloister_nvme_command *submissions;
	const volatile struct cloister_nvme_completion *completions;
	volatile uint32_t *submission_doorbell, *completion_doorbell;
	struct cloister_storage_queues *state;
	unsigned int commands; /* under way */
};

struct nvme_device {
	struct caladan_device device;
	struct nvme_pair pairs[CLOISTER_STORAGE_PAIRS];
	struct nvme_pair *chosen; /* for the next command */
	bool slept;		  /* the program wanted to, since the last completion */
	uint32_t namespace_id, block_shift, depth, max_transfer;
	uint32_t all_ids, free_ids; /* a bit for each */
	struct caladan_request *requests[NVME_COMMANDS];
	struct request_list waiting;
	gpa_t *lists;
	gpa_t lists_address;
	uintptr_t memory_origin; /* the address that is 0 to the drive */

	unsigned int patience; /* empty polls until the clock is read */
	int64_t silent_since;  /* in seconds; 0 until it has been */
	unsigned int timeout;
	bool dead;
};

/* `storage` starts the window. The caller sets the operations and the descriptor. */
void caladan_nvme_init(struct nvme_device *nvme, struct cloister_storage *storage,
		       unsigned int index, void *doorbells);
void caladan_nvme_submit(struct caladan_device *device, struct caladan_request *request);
bool caladan_nvme_poll(struct caladan_device *device);
/* Whether all that is under way will end with an interrupt. */
bool caladan_nvme_will_interrupt(struct nvme_device *nvme);

static inline struct nvme_device *nvme_of(struct caladan_device *device)
{
	return container_of(device, struct nvme_device, device);
}

#endif
