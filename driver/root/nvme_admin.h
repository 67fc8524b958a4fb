/* SPDX-License-Identifier: GPL-2.0-only */
/* An NVMe controller's registers and admin queue, polled. It is used only while no cell runs on it.
 */
#ifndef CLOISTER_NVME_ADMIN_H
#define CLOISTER_NVME_ADMIN_H

#include <linux/nvme.h>
#include <cloister/storage.h>

/* The submission queue comes first, since the function gets it with other rights. */
struct admin_frames {
	struct nvme_command submissions[CLOISTER_FRAME_SIZE / sizeof(struct nvme_command)];
	struct nvme_completion completions[CLOISTER_FRAME_SIZE / sizeof(struct nvme_completion)];
	u8 data[NVME_IDENTIFY_DATA_SIZE];
};

struct admin {
	void __iomem *registers; /* and doorbells */
	struct admin_frames *frames;
	gpa_t dma_address; /* of the frames */
	u64 capabilities;
	u16 issued;
};

/* These return 0 or a negative errno. */
int admin_enable(struct admin *admin);
int admin_run(struct admin *admin, struct nvme_command *command, u32 *result);
/* Fills frames->data. */
int admin_identify(struct admin *admin, u8 what, u32 namespace);
/* An offset from the first doorbell. */
u32 admin_doorbell(const struct admin *admin, u16 queue, bool completions);

#endif
