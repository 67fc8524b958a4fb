// SPDX-License-Identifier: BSD-2-Clause
/* Opens the cell's first storage: a served disk, or a namespace whose queues are then polled. */
#include <libfdt.h>
#include <linux/pci_regs.h>
#include <sys/mman.h>

#include "../../caladan/devices/nvme.h"
#include "files/storage.h"
#include "node/node.h"

static struct nvme_device nvme;
static struct cloister_storage *window;

static bool never_sleeps(struct caladan_device *device)
{
	return nvme_of(device)->free_ids == nvme_of(device)->all_ids;
}

/* Each of Caladan's buffers is one large page. */
static int open_page(struct caladan_device *device, void *memory, size_t size)
{
	(void)device, (void)size;
	return node_open_dma(frames_address(memory)) ? 0 : fail_memory();
}

static void close_page(struct caladan_device *device, void *memory)
{
	(void)device;
	node_close_dma(frames_address(memory));
}

static bool reaches_nothing_else(struct caladan_device *device, const void *memory, size_t size)
{
	(void)device, (void)memory, (void)size;
	return false;
}

static void give_queues_back(struct caladan_device *device)
{
	if (!nvme_of(device)->dead)
		__atomic_store_n(&window->namespaces[0].claimed, 0, __ATOMIC_RELEASE);
}

static const struct caladan_device_operations operations = {
	.submit = caladan_nvme_submit,
	.poll = caladan_nvme_poll,
	.may_sleep = never_sleeps,
	.map = open_page,
	.unmap = close_page,
	.reaches = reaches_nothing_else,
	.close = give_queues_back,
};

static void *map_device(gpa_t address, uint64_t size)
{
	void *place = frames_pointer(address);

	return node_map((uintptr_t)place, address, size, PROT_READ | PROT_WRITE, true) ? place
										       : NULL;
}

static int open_namespace(unsigned int slot, struct caladan_device **device)
{
	void *doorbells = map_device(
		node_function(slot)->bars[0].address + CLOISTER_STORAGE_DOORBELLS, NVME_PAGE);

	window = map_device(CLOISTER_STORAGE_WINDOW(slot), CLOISTER_STORAGE_WINDOW_SIZE);
	if (!window || !doorbells)
		return fail_memory();
	if (__atomic_exchange_n(&window->namespaces[0].claimed, 1, __ATOMIC_ACQUIRE))
		return fail(EBUSY, "the program has the storage open by itself");
	node_config_write(slot, PCI_COMMAND, sizeof(uint16_t),
			  node_config_read(slot, PCI_COMMAND, sizeof(uint16_t)) |
				  PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	nvme = (struct nvme_device){
		.device = { .operations = &operations, .descriptor = -1, .needs_huge_pages = true },
		.memory_origin = frames_window
	};
	caladan_nvme_init(&nvme, window, 0, doorbells);
	*device = &nvme.device;
	return 0;
}

int storage_device_open(struct caladan_device **device)
{
	const void *config = node_config();
	int node = fdt_subnode_offset(config, 0, "storage");
	const fdt32_t *slot;

	if (node < 0)
		node = fdt_subnode_offset(config, 0, "storage0");
	slot = node < 0 ? NULL : fdt_getprop(config, node, "slot", NULL);
	if (!slot || !node_function(fdt32_ld(slot)))
		return caladan_first_served_open(0, device);
	return open_namespace(fdt32_ld(slot), device)
		       ?: fdt_getprop(config, node, "self-enforced", NULL) ? caladan_limit(device)
									   : 0;
}
