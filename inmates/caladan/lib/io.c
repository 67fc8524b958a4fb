// SPDX-License-Identifier: BSD-2-Clause
/* Polling an area, waiting for it, and memory that its device can reach. */
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "internal.h"

#define HUGE_PAGE	 (2 << 20)
#define LONGEST_SLEEP_MS 1000

static void start_cycles(struct caladan_area *area)
{
	area->work_waits = false;
	for (struct caladan_log *log = area->logs; log; log = log->next)
		caladan_cycle_start(log);
}

bool caladan_poll(struct caladan_area *area)
{
	bool progress = area->requests && area->device->operations->poll(area->device);

	if (area->work_waits)
		start_cycles(area);
	return progress;
}

bool caladan_busy(const struct caladan_area *area)
{
	return area->requests || area->work_waits;
}

int caladan_descriptor(const struct caladan_area *area)
{
	return area->device->descriptor;
}

bool caladan_may_sleep(struct caladan_area *area)
{
	return !area->work_waits && area->device->operations->may_sleep(area->device);
}

void caladan_area_wait(struct caladan_area *area)
{
	struct pollfd device = { .fd = caladan_descriptor(area), .events = POLLIN };

	if (!caladan_poll(area) && area->requests && caladan_may_sleep(area))
		poll(&device, 1, LONGEST_SLEEP_MS);
}

int caladan_io_failure(enum caladan_operation operation, int error)
{
	static const char *const verbs[] = { "read", "write", "flush" };

	return fail(-error, "the disk failed to %s: %s", verbs[operation], strerror(-error));
}

struct transfer {
	struct caladan_request request;
	struct caladan_area *area;
	bool ended;
	int error;
};

static void end_transfer(struct caladan_request *request, int error)
{
	struct transfer *transfer = container_of(request, struct transfer, request);

	transfer->area->requests--;
	transfer->ended = true;
	transfer->error = error;
}

int caladan_area_transfer(struct caladan_area *area, enum caladan_operation operation, void *buffer,
			  uint64_t offset, uint64_t size)
{
	struct transfer transfer = {
		.request = { .operation = operation,
			     .buffer = buffer,
			     .offset = offset,
			     .size = size,
			     .done = end_transfer },
		.area = area,
	};

	area_submit(area, &transfer.request);
	while (!transfer.ended)
		caladan_area_wait(area);
	return transfer.error ? caladan_io_failure(operation, transfer.error) : 0;
}

int caladan_memory_register(struct caladan_area *area, void *memory, size_t size)
{
	struct caladan_device *device = area->device;

	if (((uintptr_t)memory | size) % CALADAN_BLOCK)
		return fail(EINVAL, "only whole pages can be registered");
	return device->operations->map ? device->operations->map(device, memory, size) : 0;
}

void caladan_memory_unregister(struct caladan_area *area, void *memory)
{
	if (area->device->operations->unmap)
		area->device->operations->unmap(area->device, memory);
}

static size_t whole_granules(const struct caladan_area *area, size_t size)
{
	size_t granule = area->device->needs_huge_pages ? HUGE_PAGE : CALADAN_BLOCK;

	return (size + granule - 1) / granule * granule;
}

void *caladan_buffer_allocate(struct caladan_area *area, size_t size)
{
	int flags =
		MAP_PRIVATE | MAP_ANONYMOUS | (area->device->needs_huge_pages ? MAP_HUGETLB : 0);
	void *buffer;

	size = whole_granules(area, size);
	buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (buffer == MAP_FAILED)
		return NULL;
	if (caladan_memory_register(area, buffer, size)) {
		munmap(buffer, size);
		return NULL;
	}
	return buffer;
}

void caladan_buffer_free(struct caladan_area *area, void *buffer, size_t size)
{
	if (!buffer)
		return;
	caladan_memory_unregister(area, buffer);
	munmap(buffer, whole_granules(area, size));
}
