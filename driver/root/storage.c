// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives a cell I/O queues on an NVMe VF, as cloister/storage.h describes, after each reset. The
 * command has attached the namespaces and brought the VF online. Nothing that a cell has written is
 * read back from the window, and what the controller says is checked before it is used.
 */
#include "function.h"
#include "nvme_admin.h"
#include <linux/iopoll.h>
#include <linux/slab.h>

#define KEPT_FRAMES	1
#define SHARED_FRAMES	1
#define MIN_BLOCK_SHIFT 9
#define MAX_BLOCK_SHIFT 12
#define MAX_MDTS	9 /* 2 MiB */
#define READ_POLL_US	20
#define READ_TIMEOUT_US (10 * USEC_PER_SEC)

struct storage {
	struct admin admin;
	struct cloister_storage *window;
	struct cloister_grant grant; /* the hypercall's buffer */
	bool window_granted;
	void *read_buffer; /* from the first time that the function is lent */

	/* While the queues are being made. */
	u32 used; /* of the window */
	u16 queues;
};

static unsigned int namespace_count(const struct cloister_function_claim *claim)
{
	unsigned int count = 0;

	while (count < CLOISTER_STORAGE_NAMESPACES && claim->namespaces[count])
		count++;
	return count;
}

/* For the first grants, pool_lock is held. */
static int grant(struct function *function, struct cloister_request *request,
		 struct cloister_grant wanted)
{
	struct storage *storage = function->storage;
	struct hypercall call =
		HYPERCALL(CELL_GRANT, function->cell->id, hypervisor_buffer(&storage->grant));

	storage->grant = wanted;
	return storage->window_granted ? cell_extend_at_start(function->cell, request, call)
				       : cell_extend(function->cell, request, call);
}

static gpa_t admin_address_in(u32 slot)
{
	return CLOISTER_STORAGE_DMA(slot) + CLOISTER_STORAGE_WINDOW_SIZE;
}

/* The function's grants end whenever it leaves the cell. The cell's own stays. */
static int grant_all(struct function *function, struct cloister_request *request)
{
	struct storage *storage = function->storage;
	hpa_t window = hypervisor_buffer(storage->window);
	hpa_t admin = hypervisor_buffer(storage->admin.frames);
	u64 read_only = offsetof(struct admin_frames, completions);
	u32 slot = function->claim.slot;
	const struct cloister_grant grants[] = {
		{ window, CLOISTER_STORAGE_DMA(slot), CLOISTER_STORAGE_WINDOW_SIZE,
		  CLOISTER_GRANT_WRITE, slot },
		{ admin, admin_address_in(slot), read_only, 0, slot },
		{ admin + read_only, admin_address_in(slot) + read_only,
		  sizeof(struct admin_frames) - read_only, CLOISTER_GRANT_WRITE, slot },
		{ window, CLOISTER_STORAGE_WINDOW(slot), CLOISTER_STORAGE_WINDOW_SIZE,
		  CLOISTER_GRANT_WRITE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(grants); i++) {
		int error = grants[i].slot || !storage->window_granted
				    ? grant(function, request, grants[i])
				    : 0;

		if (error)
			return error;
	}
	storage->window_granted = true;
	return 0;
}

static int describe_controller(struct storage *storage)
{
	const struct nvme_id_ctrl *controller = (const void *)storage->admin.frames->data;
	struct cloister_storage *window = storage->window;
	int error = admin_identify(&storage->admin, NVME_ID_CNS_CTRL, 0);

	if (error)
		return error;
	window->queue_depth = min_t(u32, NVME_CAP_MQES(storage->admin.capabilities) + 1,
				    CLOISTER_STORAGE_QUEUE_DEPTH);
	window->max_transfer = CLOISTER_FRAME_SIZE << min_not_zero(controller->mdts, (u8)MAX_MDTS);
	window->volatile_cache = controller->vwc & NVME_CTRL_VWC_PRESENT;
	return window->queue_depth > 1 ? 0 : -EPROTO;
}

/* Any I/O queue reaches every namespace of its controller, so there must be no other. */
static int check_namespaces(struct storage *storage, const struct cloister_function_claim *claim)
{
	const __le32 *active = (const void *)storage->admin.frames->data;
	unsigned int count = namespace_count(claim);
	int error = admin_identify(&storage->admin, NVME_ID_CNS_NS_ACTIVE_LIST, 0);

	if (error)
		return error;
	for (unsigned int i = 0; i < count; i++) {
		unsigned int at = 0;

		while (at < count && le32_to_cpu(active[at]) != claim->namespaces[i])
			at++;
		if (at == count)
			return -ENXIO;
	}
	return active[count] ? -ENXIO : 0;
}

static int ask_for_queues(struct storage *storage, u16 count)
{
	struct nvme_command command = {};
	u32 last = count - 1, given;
	int error;

	if (admin_doorbell(&storage->admin, count, true) >= SHARED_FRAMES * CLOISTER_FRAME_SIZE)
		return -EOPNOTSUPP;
	command.features.opcode = nvme_admin_set_features;
	command.features.fid = cpu_to_le32(NVME_FEAT_NUM_QUEUES);
	command.features.dword11 = cpu_to_le32(last << 16 | last);
	error = admin_run(&storage->admin, &command, &given);
	if (error)
		return error;
	return upper_16_bits(given) < last || lower_16_bits(given) < last ? -ENOSPC : 0;
}

static int describe_namespace(struct storage *storage, struct cloister_storage_namespace *namespace,
			      u32 id)
{
	const struct nvme_id_ns *identity = (const void *)storage->admin.frames->data;
	const struct nvme_lbaf *format;
	int error = admin_identify(&storage->admin, NVME_ID_CNS_NS, id);

	if (error)
		return error;
	format = &identity->lbaf[nvme_lbaf_index(identity->flbas)];
	if (format->ms || format->ds < MIN_BLOCK_SHIFT || format->ds > MAX_BLOCK_SHIFT)
		return -EMEDIUMTYPE;
	namespace->id = id;
	namespace->block_shift = format->ds;
	namespace->blocks = le64_to_cpu(identity->nsze);
	return 0;
}

static u32 take_from_window(struct storage *storage, u32 size)
{
	storage->used += size;
	return storage->used - size;
}

static int create_pair(struct storage *storage, struct cloister_storage_queues *pair,
		       bool interrupts, u16 vector)
{
	const struct cloister_storage *window = storage->window;
	struct nvme_command completions = {}, submissions = {};
	u16 id = ++storage->queues;

	pair->submissions = take_from_window(storage, CLOISTER_FRAME_SIZE);
	pair->completions = take_from_window(storage, CLOISTER_FRAME_SIZE);
	pair->submission_doorbell = admin_doorbell(&storage->admin, id, false);
	pair->completion_doorbell = admin_doorbell(&storage->admin, id, true);
	pair->phase = 1;

	completions.create_cq.opcode = nvme_admin_create_cq;
	completions.create_cq.prp1 = cpu_to_le64(window->dma_address + pair->completions);
	completions.create_cq.cqid = cpu_to_le16(id);
	completions.create_cq.qsize = cpu_to_le16(window->queue_depth - 1);
	completions.create_cq.cq_flags =
		cpu_to_le16(NVME_QUEUE_PHYS_CONTIG | (interrupts ? NVME_CQ_IRQ_ENABLED : 0));
	completions.create_cq.irq_vector = cpu_to_le16(vector);

	submissions.create_sq.opcode = nvme_admin_create_sq;
	submissions.create_sq.prp1 = cpu_to_le64(window->dma_address + pair->submissions);
	submissions.create_sq.sqid = cpu_to_le16(id);
	submissions.create_sq.qsize = cpu_to_le16(window->queue_depth - 1);
	submissions.create_sq.sq_flags = cpu_to_le16(NVME_QUEUE_PHYS_CONTIG);
	submissions.create_sq.cqid = cpu_to_le16(id);

	return admin_run(&storage->admin, &completions, NULL)
		       ?: admin_run(&storage->admin, &submissions, NULL);
}

static int add_namespace(struct storage *storage, u16 index, u32 id)
{
	struct cloister_storage_namespace *namespace = &storage->window->namespaces[index];
	int error = describe_namespace(storage, namespace, id);

	namespace->scratch = take_from_window(storage, CLOISTER_STORAGE_SCRATCH_SIZE);
	for (unsigned int pair = 0; pair < CLOISTER_STORAGE_PAIRS && !error; pair++)
		error = create_pair(storage, &namespace->pairs[pair],
				    pair == CLOISTER_STORAGE_WAKING, index);
	return error;
}

/* The addresses are where the function finds the window and the admin queue. */
static int create_queues(struct storage *storage, const struct cloister_function_claim *claim,
			 u64 window_address, u64 admin_address)
{
	unsigned int count = namespace_count(claim);
	int error;

	memset(storage->window, 0, CLOISTER_STORAGE_WINDOW_SIZE);
	storage->window->magic = CLOISTER_STORAGE_MAGIC;
	storage->window->dma_address = window_address;
	storage->admin.dma_address = admin_address;
	storage->window->namespace_count = count;
	storage->used = CLOISTER_FRAME_SIZE;
	storage->queues = 0;

	error = admin_enable(&storage->admin);
	if (!error)
		error = describe_controller(storage);
	if (!error)
		error = check_namespaces(storage, claim);
	if (!error)
		error = ask_for_queues(storage, count * CLOISTER_STORAGE_PAIRS);
	for (unsigned int i = 0; i < count && !error; i++)
		error = add_namespace(storage, i, claim->namespaces[i]);
	return error;
}

int storage_set_up(struct function *function, struct cloister_request *request)
{
	int error = grant_all(function, request);

	if (error)
		return error;
	error = create_queues(function->storage, &function->claim,
			      CLOISTER_STORAGE_DMA(function->claim.slot),
			      admin_address_in(function->claim.slot));
	if (error)
		return refuse_function(request, CLOISTER_REFUSAL_NVME, function->placement.id,
				       -error);
	return 0;
}

/* Root's functions reach its memory at its physical addresses. */
int storage_set_up_for_root(struct function *function)
{
	struct storage *storage = function->storage;
	u16 command;

	if (!storage->read_buffer)
		storage->read_buffer = alloc_pages_exact(STORAGE_READ_SIZE, GFP_GENTLE);
	if (!storage->read_buffer)
		return -ENOMEM;
	memset(storage->read_buffer, 0, STORAGE_READ_SIZE);
	pci_read_config_word(function->device, PCI_COMMAND, &command);
	pci_write_config_word(function->device, PCI_COMMAND,
			      command | PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	return create_queues(storage, &function->claim, hypervisor_buffer(storage->window),
			     hypervisor_buffer(storage->admin.frames));
}

u64 storage_size(const struct function *function)
{
	const struct cloister_storage_namespace *first = function->storage->window->namespaces;

	return min_t(u64, first->blocks, S64_MAX >> first->block_shift) << first->block_shift;
}

/* NVM Express Base Specification 2.0, 4.1.1: two pages are named, and more are listed. */
static void describe_read(struct storage *storage, struct nvme_rw_command *read, size_t size,
			  u64 offset)
{
	const struct cloister_storage_namespace *first = storage->window->namespaces;
	__le64 *list = (void *)storage->window + first->scratch;
	hpa_t buffer = hypervisor_buffer(storage->read_buffer);
	size_t frames = size / CLOISTER_FRAME_SIZE;

	for (size_t frame = 1; frame < frames; frame++)
		list[frame - 1] = cpu_to_le64(buffer + frame * CLOISTER_FRAME_SIZE);
	*read = (struct nvme_rw_command){ .opcode = nvme_cmd_read,
					  .nsid = cpu_to_le32(first->id),
					  .slba = cpu_to_le64(offset >> first->block_shift),
					  .length = cpu_to_le16((size >> first->block_shift) - 1) };
	read->dptr.prp1 = cpu_to_le64(buffer);
	if (frames > 1)
		read->dptr.prp2 = frames == 2 ? list[0] : cpu_to_le64(hypervisor_buffer(list));
}

ssize_t storage_read(struct function *function, void *bytes, size_t size, u64 offset)
{
	struct storage *storage = function->storage;
	struct cloister_storage *window = storage->window;
	struct cloister_storage_queues *pair = &window->namespaces->pairs[CLOISTER_STORAGE_POLLED];
	struct nvme_command *commands = (void *)window + pair->submissions;
	struct nvme_completion *completions = (void *)window + pair->completions;
	void __iomem *doorbells = storage->admin.registers + NVME_REG_DBS;
	u16 at = pair->tail, status;

	if ((offset | size) % CLOISTER_FRAME_SIZE)
		return -EINVAL;
	size = min_t(u64, size, storage_size(function) - min(offset, storage_size(function)));
	size = round_down(min_t(size_t, size, window->max_transfer), CLOISTER_FRAME_SIZE);
	if (!size)
		return 0;
	describe_read(storage, &commands[at].rw, size, offset);
	pair->tail = (at + 1) % window->queue_depth;
	writel(pair->tail, doorbells + pair->submission_doorbell);
	if (read_poll_timeout(le16_to_cpu, status, (status & 1) == pair->phase, READ_POLL_US,
			      READ_TIMEOUT_US, false, READ_ONCE(completions[at].status)))
		return -ETIMEDOUT;
	dma_rmb();
	pair->phase ^= !pair->tail;
	writel(pair->tail, doorbells + pair->completion_doorbell);
	if (status >> 1)
		return -EIO;
	memcpy(bytes, storage->read_buffer, size);
	return (ssize_t)size;
}

int storage_prepare(struct function *function, struct cloister_request *request)
{
	const size_t mapped = (KEPT_FRAMES + SHARED_FRAMES) * CLOISTER_FRAME_SIZE;
	struct pci_dev *device = function->device;
	struct storage *storage;

	BUILD_BUG_ON(CLOISTER_STORAGE_WINDOW_SIZE !=
		     CLOISTER_FRAME_SIZE +
			     CLOISTER_STORAGE_NAMESPACES *
				     (CLOISTER_STORAGE_SCRATCH_SIZE +
				      2 * CLOISTER_STORAGE_PAIRS * CLOISTER_FRAME_SIZE));
	if (device->class != PCI_CLASS_STORAGE_EXPRESS || !device->msix_cap ||
	    pci_resource_len(device, 0) < mapped || !namespace_count(&function->claim))
		return refuse_function(request, CLOISTER_REFUSAL_NVME, function->placement.id,
				       EOPNOTSUPP);
	storage = kzalloc(sizeof(*storage), GFP_KERNEL);
	if (!storage)
		return -ENOMEM;
	function->storage = storage;
	storage->window = alloc_pages_exact(CLOISTER_STORAGE_WINDOW_SIZE, GFP_GENTLE | __GFP_ZERO);
	storage->admin.frames =
		alloc_pages_exact(sizeof(struct admin_frames), GFP_GENTLE | __GFP_ZERO);
	storage->admin.registers = pci_iomap(device, 0, mapped);
	if (!storage->window || !storage->admin.frames || !storage->admin.registers)
		return -ENOMEM;

	function->placement.kept_frames = KEPT_FRAMES;
	function->placement.shared_frames = SHARED_FRAMES;
	return 0;
}

void storage_release(struct function *function)
{
	struct storage *storage = function->storage;

	if (!storage || function->place == FUNCTION_IN_CELL || function->place == FUNCTION_LENT)
		return;
	if (storage->window_granted &&
	    !hypervisor_tell(HYPERCALL(CELL_REVOKE, function->cell->id,
				       CLOISTER_STORAGE_WINDOW(function->claim.slot))))
		return;
	if (storage->admin.registers)
		pci_iounmap(function->device, storage->admin.registers);
	if (storage->admin.frames)
		free_pages_exact(storage->admin.frames, sizeof(struct admin_frames));
	if (storage->window)
		free_pages_exact(storage->window, CLOISTER_STORAGE_WINDOW_SIZE);
	if (storage->read_buffer)
		free_pages_exact(storage->read_buffer, STORAGE_READ_SIZE);
	kfree(storage);
}
