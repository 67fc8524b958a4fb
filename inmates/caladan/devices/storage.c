// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell's `storage`. The library OS names its slot in the environment, gives the queues' window
 * through /dev/mem, and the doorbells, DMA and interrupts through VFIO.
 */
#include <cloister/hypercall.h>
#include <cpuid.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nvme.h"

#define SLOT_VARIABLES "CLOISTER_STORAGE*_SLOT=*"
#define PATH_SIZE      32

/* Memory that the controller reaches. */
struct region {
	struct region *next;
	uintptr_t start;
	size_t size;
};

struct storage_device {
	struct nvme_device nvme;
	int container, group, function;
	struct cloister_storage *window;
	void *doorbells;
	struct region *regions;
	unsigned int slot;
	unsigned int index; /* of the namespace, and of its vector */
	bool claimed;
};

static struct storage_device *storage_of(struct caladan_device *device)
{
	return container_of(device, struct storage_device, nvme.device);
}

static int storage_map(struct caladan_device *device, void *memory, size_t size)
{
	struct storage_device *storage = storage_of(device);
	struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		.vaddr = (uintptr_t)memory,
		.iova = (uintptr_t)memory,
		.size = size,
	};
	struct region *region = malloc(sizeof(*region));
	int error;

	if (!region)
		return fail_memory();
	if (ioctl(storage->container, VFIO_IOMMU_MAP_DMA, &map)) {
		error = fail(errno, "cannot open memory to the drive: %m");
		free(region);
		return error;
	}
	*region = (struct region){ storage->regions, (uintptr_t)memory, size };
	storage->regions = region;
	return 0;
}

static void unmap_region(struct storage_device *storage, struct region **link)
{
	struct region *region = *link;
	struct vfio_iommu_type1_dma_unmap unmap = { .argsz = sizeof(unmap),
						    .iova = region->start,
						    .size = region->size };

	ioctl(storage->container, VFIO_IOMMU_UNMAP_DMA, &unmap);
	*link = region->next;
	free(region);
}

static void storage_unmap(struct caladan_device *device, void *memory)
{
	struct region **link = &storage_of(device)->regions;

	while (*link && (*link)->start != (uintptr_t)memory)
		link = &(*link)->next;
	if (*link)
		unmap_region(storage_of(device), link);
}

static bool storage_reaches(struct caladan_device *device, const void *memory, size_t size)
{
	const struct region *region = storage_of(device)->regions;
	uintptr_t address = (uintptr_t)memory;

	while (region && address - region->start >= region->size)
		region = region->next;
	return region && address % NVME_PRP_ALIGNMENT == 0 &&
	       size <= region->start + region->size - address;
}

/* Whatever ends after the eventfd has been emptied fills it again. */
static bool storage_may_sleep(struct caladan_device *device)
{
	eventfd_t count;

	if (!caladan_nvme_will_interrupt(nvme_of(device)))
		return false;
	eventfd_read(device->descriptor, &count);
	return caladan_nvme_will_interrupt(nvme_of(device));
}

static int route_interrupt(const struct storage_device *storage, int32_t eventfd)
{
	union {
		struct vfio_irq_set set;
		char room[sizeof(struct vfio_irq_set) + sizeof(eventfd)];
	} request = { .set = { .argsz = sizeof(request),
			       .flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
			       .index = VFIO_PCI_MSIX_IRQ_INDEX,
			       .start = storage->index,
			       .count = 1 } };

	memcpy(request.room + sizeof(request.set), &eventfd, sizeof(eventfd));
	return ioctl(storage->function, VFIO_DEVICE_SET_IRQS, &request);
}

static void close_if_open(int file)
{
	if (file >= 0)
		close(file);
}

static void storage_close(struct caladan_device *device)
{
	struct storage_device *storage = storage_of(device);

	while (storage->regions)
		unmap_region(storage, &storage->regions);
	if (device->descriptor >= 0)
		route_interrupt(storage, -1);
	if (storage->doorbells)
		munmap(storage->doorbells, NVME_PAGE);
	/* Queues that were given up may still hold commands, so nobody gets them again. */
	if (storage->claimed && !storage->nvme.dead)
		__atomic_store_n(&storage->window->namespaces[storage->index].claimed, 0,
				 __ATOMIC_RELEASE);
	if (storage->window)
		munmap(storage->window, CLOISTER_STORAGE_WINDOW_SIZE);
	close_if_open(device->descriptor);
	close_if_open(storage->function);
	close_if_open(storage->group);
	close_if_open(storage->container);
	free(storage);
}

static const struct caladan_device_operations storage_operations = {
	.submit = caladan_nvme_submit,
	.poll = caladan_nvme_poll,
	.may_sleep = storage_may_sleep,
	.map = storage_map,
	.unmap = storage_unmap,
	.reaches = storage_reaches,
	.close = storage_close,
};

static void *map_shared(int file, off_t offset, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Leaves the window mapped only if the function in the slot has the namespace. */
static int try_slot(struct storage_device *storage, uint32_t namespace)
{
	int memory = open("/dev/mem", O_RDWR | O_CLOEXEC);

	if (memory >= 0)
		storage->window = map_shared(memory, CLOISTER_STORAGE_WINDOW(storage->slot),
					     CLOISTER_STORAGE_WINDOW_SIZE);
	close_if_open(memory);
	if (!storage->window)
		return fail(errno, "cannot map the drive's queues: %m");
	if (storage->window->magic != CLOISTER_STORAGE_MAGIC)
		return fail(EPROTO, "the drive's queues come from another version of Cloister");

	for (storage->index = 0; storage->index < storage->window->namespace_count;
	     storage->index++)
		if (!namespace || storage->window->namespaces[storage->index].id == namespace)
			return 0;
	munmap(storage->window, CLOISTER_STORAGE_WINDOW_SIZE);
	storage->window = NULL;
	return 0;
}

/* The signature keeps a stray variable on Linux from leading into its /dev/mem. */
static bool is_in_cell(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(CLOISTER_CPUID_SIGNATURE, eax, ebx, ecx, edx);
	if (ebx != CLOISTER_SIGNATURE_EBX || ecx != CLOISTER_SIGNATURE_ECX)
		return false;
	__cpuid(CLOISTER_CPUID_INFO, eax, ebx, ecx, edx);
	return edx != CLOISTER_ROOT_ID;
}

static int find_namespace(struct storage_device *storage, uint32_t namespace)
{
	int error;

	if (!is_in_cell())
		return fail(ENODEV,
			    "outside a cell, the area needs the path of a file or a block device");
	for (char **variable = environ; *variable; variable++) {
		if (fnmatch(SLOT_VARIABLES, *variable, 0))
			continue;
		storage->slot = strtoul(strchr(*variable, '=') + 1, NULL, 0) % CLOISTER_PCI_SLOTS;
		error = try_slot(storage, namespace);
		if (error || storage->window)
			return error;
	}
	return storage->slot
		       ? fail(ENODEV, "this cell's storage has no namespace %u", namespace)
		       : fail(ENODEV, "this cell has no storage; add a storage node to its file");
}

static bool open_function(struct storage_device *storage)
{
	struct vfio_region_info bar = { .argsz = sizeof(bar), .index = VFIO_PCI_BAR0_REGION_INDEX };
	char group[PATH_SIZE], name[PATH_SIZE];

	snprintf(group, sizeof(group), "/dev/vfio/%u", storage->slot);
	snprintf(name, sizeof(name), "0000:00:%02x.0", storage->slot);
	storage->container = open("/dev/vfio/vfio", O_RDWR | O_CLOEXEC);
	storage->group = open(group, O_RDWR | O_CLOEXEC);
	if (storage->container < 0 || storage->group < 0 ||
	    ioctl(storage->group, VFIO_GROUP_SET_CONTAINER, &storage->container) ||
	    ioctl(storage->container, VFIO_SET_IOMMU, VFIO_TYPE1_IOMMU))
		return false;
	storage->function = ioctl(storage->group, VFIO_GROUP_GET_DEVICE_FD, name);
	if (storage->function < 0 || ioctl(storage->function, VFIO_DEVICE_GET_REGION_INFO, &bar))
		return false;
	storage->doorbells =
		map_shared(storage->function, bar.offset + CLOISTER_STORAGE_DOORBELLS, NVME_PAGE);
	return storage->doorbells;
}

static int take_queues(struct storage_device *storage)
{
	struct cloister_storage_namespace *namespace = &storage->window->namespaces[storage->index];
	struct caladan_device *device = &storage->nvme.device;

	storage->claimed = !__atomic_exchange_n(&namespace->claimed, 1, __ATOMIC_ACQUIRE);
	if (!storage->claimed)
		return fail(EBUSY,
			    "namespace %u is open already, or its drive has stopped answering",
			    namespace->id);
	if (!open_function(storage))
		return fail(errno, "cannot open the drive: %m");
	device->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (device->descriptor < 0 || route_interrupt(storage, device->descriptor))
		return fail(errno, "cannot get the drive's interrupts: %m");
	caladan_nvme_init(&storage->nvme, storage->window, storage->index, storage->doorbells);
	return 0;
}

/* Only the first storage node can be, and its variables have no number. */
static bool is_self_enforced(const struct storage_device *storage)
{
	return getenv("CLOISTER_STORAGE_SELF_ENFORCED") &&
	       strtoul(getenv("CLOISTER_STORAGE_SLOT") ?: "", NULL, 0) == storage->slot;
}

int caladan_storage_open(uint32_t namespace, struct caladan_device **device)
{
	struct storage_device *storage = malloc(sizeof(*storage));
	int error;

	if (!storage)
		return fail_memory();
	*storage = (struct storage_device){
		.nvme.device = { .operations = &storage_operations,
				 .needs_huge_pages = true,
				 .descriptor = -1 },
		.container = -1,
		.group = -1,
		.function = -1,
	};
	error = find_namespace(storage, namespace) ?: take_queues(storage);
	if (error) {
		storage_close(&storage->nvme.device);
		return error;
	}
	*device = &storage->nvme.device;
	return is_self_enforced(storage) ? caladan_limit(device) : 0;
}
