/* SPDX-License-Identifier: BSD-2-Clause */
/* The entries of NVMe queues, as the NVM Express Base Specification lays them out. */
#pragma once

#include <cloister/types.h>

enum cloister_nvme_opcode {
	CLOISTER_NVME_FLUSH,
	CLOISTER_NVME_WRITE,
	CLOISTER_NVME_READ,
};

struct cloister_nvme_command {
	uint8_t opcode, flags;
	uint16_t id;
	uint32_t namespace_id;
	uint64_t reserved, metadata;
	uint64_t prp1, prp2;
	uint64_t first_block;
	uint32_t last_block; /* counted from the first */
	uint32_t unused[3];
};

struct cloister_nvme_completion {
	uint64_t result;
	uint16_t submission_head, submission_queue;
	uint16_t id;
	uint16_t status; /* with the phase */
};

#define CLOISTER_NVME_PHASE	    1
#define CLOISTER_NVME_STATUS(field) ((field) >> 1 & 0x7ff) /* its type and code; 0 is success */

_Static_assert(sizeof(struct cloister_nvme_command) == 64, "submission queue entry");
_Static_assert(sizeof(struct cloister_nvme_completion) == 16, "completion queue entry");
