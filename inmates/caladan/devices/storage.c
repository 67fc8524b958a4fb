// SPDX-License-Identifier: BSD-2-Clause
/* A cell's `storage`: gets the queues, DMA addresses and interrupts from the library OS. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nvme.h"

struct storage_device {
	struct nvme_device nvme;
	int file;
	struct cloister_storage *window;
	void *doorbells;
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
	struct nvme_region *region = malloc(sizeof(*region) + size / NVME_PAGE * sizeof(gpa_t));
	struct cloister_storage_mapping mapping = { memory, size, NULL };
	int error;

	if (!region)
		return fail_memory();
	*region = (struct nvme_region){ storage->nvme.regions, (uintptr_t)memory, size };
	mapping.frames = region->frames;
	if (ioctl(storage->file, CLOISTER_STORAGE_MAP, &mapping)) {
		error = fail(errno, "cannot open memory to the drive: %m");
		free(region);
		return error;
	}
	storage->nvme.regions = region;
	return 0;
}

static void unmap_region(struct storage_device *storage, struct nvme_region **link)
{
	struct nvme_region *region = *link;
	struct cloister_storage_mapping mapping = { (void *)region->start, region->size, NULL };

	ioctl(storage->file, CLOISTER_STORAGE_UNMAP, &mapping);
	*link = region->next;
	free(region);
}

static void storage_unmap(struct caladan_device *device, void *memory)
{
	struct nvme_region **link = &nvme_of(device)->regions;

	while (*link && (*link)->start != (uintptr_t)memory)
		link = &(*link)->next;
	if (*link)
		unmap_region(storage_of(device), link);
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

static int notify(const struct storage_device *storage, int eventfd)
{
	struct cloister_storage_notify request = { storage->index, eventfd };

	return ioctl(storage->file, CLOISTER_STORAGE_NOTIFY, &request);
}

static void detach(struct storage_device *storage)
{
	if (storage->window)
		munmap(storage->window, CLOISTER_STORAGE_WINDOW_SIZE);
	if (storage->file >= 0)
		close(storage->file);
	storage->window = NULL;
	storage->file = -1;
}

static void storage_close(struct caladan_device *device)
{
	struct storage_device *storage = storage_of(device);

	while (storage->nvme.regions)
		unmap_region(storage, &storage->nvme.regions);
	if (device->descriptor >= 0) {
		notify(storage, -1);
		close(device->descriptor);
	}
	if (storage->nvme.lists)
		munmap(storage->nvme.lists, NVME_LISTS_SIZE);
	if (storage->doorbells)
		munmap(storage->doorbells, NVME_PAGE);
	if (storage->claimed)
		__atomic_store_n(&storage->window->namespaces[storage->index].claimed, 0,
				 __ATOMIC_RELEASE);
	detach(storage);
	free(storage);
}

static const struct caladan_device_operations storage_operations = {
	.submit = caladan_nvme_submit,
	.poll = caladan_nvme_poll,
	.may_sleep = storage_may_sleep,
	.map = storage_map,
	.unmap = storage_unmap,
	.reaches = caladan_nvme_reaches,
	.close = storage_close,
};

static void *map(size_t size, int flags, int file, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* 1 if the cell's function with that number has the namespace, and 0 if it has not. */
static int try_function(struct storage_device *storage, unsigned int number, uint32_t namespace)
{
	char path[sizeof(CLOISTER_STORAGE_DEVICE) + sizeof("4294967295")];

	snprintf(path, sizeof(path), CLOISTER_STORAGE_DEVICE, number);
	storage->file = open(path, O_RDWR | O_CLOEXEC);
	if (storage->file < 0 && errno == ENOENT)
		return number ? fail(ENODEV, "this cell's `storage` has no namespace %u", namespace)
			      : fail(ENODEV,
				     "this is no cell with `storage`, so the area needs a path");
	if (storage->file >= 0)
		storage->window = map(CLOISTER_STORAGE_WINDOW_SIZE, MAP_SHARED, storage->file, 0);
	if (!storage->window)
		return fail(errno, "cannot open %s: %m", path);
	if (storage->window->magic != CLOISTER_STORAGE_MAGIC)
		return fail(EPROTO, "%s comes from another version of Cloister", path);

	for (storage->index = 0; storage->index < storage->window->namespace_count;
	     storage->index++)
		if (!namespace || storage->window->namespaces[storage->index].id == namespace)
			return 1;
	detach(storage);
	return 0;
}

static int take_queues(struct storage_device *storage)
{
	struct cloister_storage_namespace *namespace = &storage->window->namespaces[storage->index];
	struct nvme_device *nvme = &storage->nvme;

	storage->claimed = !__atomic_exchange_n(&namespace->claimed, 1, __ATOMIC_ACQUIRE);
	if (!storage->claimed)
		return fail(EBUSY, "namespace %u is open already", namespace->id);
	storage->doorbells = map(NVME_PAGE, MAP_SHARED, storage->file, CLOISTER_STORAGE_DOORBELLS);
	nvme->lists = map(NVME_LISTS_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!storage->doorbells || !nvme->lists)
		return fail(errno, "cannot map the drive's queues: %m");
	nvme->device.descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (nvme->device.descriptor < 0 || notify(storage, nvme->device.descriptor))
		return fail(errno, "cannot get the drive's interrupts: %m");
	caladan_nvme_init(nvme, storage->window, storage->index, storage->doorbells);
	return storage_map(&nvme->device, nvme->lists, NVME_LISTS_SIZE);
}

int caladan_storage_open(uint32_t namespace, struct caladan_device **device)
{
	struct storage_device *storage = malloc(sizeof(*storage));
	int result = 0;

	if (!storage)
		return fail_memory();
	*storage = (struct storage_device){
		.nvme.device = { .operations = &storage_operations, .descriptor = -1 },
		.file = -1,
	};
	for (unsigned int number = 0; !result; number++)
		result = try_function(storage, number, namespace);
	if (result > 0)
		result = take_queues(storage);
	if (result)
		storage_close(&storage->nvme.device);
	else
		*device = &storage->nvme.device;
	return result;
}
