// SPDX-License-Identifier: GPL-2.0-only
/*
 * The admin queue of a cell's NVMe function. Its doorbell shares a frame with the cell's, so the
 * cell can make the controller run whatever the queue holds. Hence no command outlasts its
 * completion: an idle queue is all zeroes, and that command, deleting I/O queue 0, always fails.
 */
#include "nvme_admin.h"
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>

/* Enough never to wrap: each start has a new queue, so the phase is always 1. */
#define ADMIN_DEPTH	   64
#define PHASE		   1
#define POLL_US		   50
#define COMMAND_TIMEOUT_US (10 * USEC_PER_SEC)
#define CAP_TIMEOUT_US	   (500 * USEC_PER_MSEC) /* the unit of CAP.TO */

static int wait_for_ready(struct admin *admin, u32 wanted)
{
	u64 timeout = (NVME_CAP_TIMEOUT(admin->capabilities) + 1) * CAP_TIMEOUT_US;
	u32 status;
	int error = readl_poll_timeout(admin->registers + NVME_REG_CSTS, status,
				       (status & NVME_CSTS_RDY) == wanted || status & NVME_CSTS_CFS,
				       POLL_US, timeout);

	/* A secondary controller that is offline reports a fatal status. */
	return error ?: status & NVME_CSTS_CFS ? -ENODEV : 0;
}

int admin_enable(struct admin *admin)
{
	void __iomem *registers = admin->registers;
	u32 config = NVME_CC_CSS_NVM | NVME_CC_IOSQES | NVME_CC_IOCQES;
	int error;

	admin->issued = 0;
	admin->capabilities = lo_hi_readq(registers + NVME_REG_CAP);
	if (!admin->capabilities || admin->capabilities == U64_MAX) /* nothing answers */
		return -ENODEV;
	if (NVME_CAP_MPSMIN(admin->capabilities) ||
	    !(NVME_CAP_CSS(admin->capabilities) & NVME_CAP_CSS_NVM))
		return -EOPNOTSUPP;
	writel(0, registers + NVME_REG_CC);
	error = wait_for_ready(admin, 0);
	if (error)
		return error;

	memset(admin->frames, 0, sizeof(*admin->frames));
	writel((ADMIN_DEPTH - 1) << 16 | (ADMIN_DEPTH - 1), registers + NVME_REG_AQA);
	lo_hi_writeq(admin->dma_address + offsetof(struct admin_frames, submissions),
		     registers + NVME_REG_ASQ);
	lo_hi_writeq(admin->dma_address + offsetof(struct admin_frames, completions),
		     registers + NVME_REG_ACQ);
	writel(config, registers + NVME_REG_CC);
	writel(config | NVME_CC_ENABLE, registers + NVME_REG_CC);
	return wait_for_ready(admin, NVME_CSTS_RDY);
}

u32 admin_doorbell(const struct admin *admin, u16 queue, bool completions)
{
	return (2 * queue + completions) * sizeof(u32) << NVME_CAP_STRIDE(admin->capabilities);
}

static void ring(struct admin *admin, bool completions)
{
	writel(admin->issued,
	       admin->registers + NVME_REG_DBS + admin_doorbell(admin, 0, completions));
}

int admin_run(struct admin *admin, struct nvme_command *command, u32 *result)
{
	struct nvme_command *entry = &admin->frames->submissions[admin->issued];
	struct nvme_completion *completion = &admin->frames->completions[admin->issued];
	u16 status;
	int error;

	if (admin->issued == ADMIN_DEPTH - 1)
		return -EOVERFLOW;
	*entry = *command;
	entry->common.command_id = ++admin->issued;
	ring(admin, false);
	error = read_poll_timeout(le16_to_cpu, status, status & PHASE, POLL_US, COMMAND_TIMEOUT_US,
				  false, READ_ONCE(completion->status));
	memset(entry, 0, sizeof(*entry));
	if (error)
		return error;

	dma_rmb();
	if (completion->command_id != admin->issued || completion->sq_id)
		return -EPROTO;
	if (result)
		*result = le32_to_cpu(completion->result.u32);
	ring(admin, true);
	return status == PHASE ? 0 : -EIO;
}

int admin_identify(struct admin *admin, u8 what, u32 namespace)
{
	struct nvme_command command = {};

	command.identify.opcode = nvme_admin_identify;
	command.identify.cns = what;
	command.identify.nsid = cpu_to_le32(namespace);
	command.identify.dptr.prp1 =
		cpu_to_le64(admin->dma_address + offsetof(struct admin_frames, data));
	return admin_run(admin, &command, NULL);
}
