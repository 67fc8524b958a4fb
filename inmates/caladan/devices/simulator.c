// SPDX-License-Identifier: BSD-2-Clause
/*
 * The simulated disk. `medium` is what a power cut keeps for sure. Every write since the last flush
 * is in `cached`, and its fate is drawn when the power goes. A write takes its bytes from the
 * program's buffer only when it ends, as DMA may.
 */
#include <caladan/simulator.h>
#include <stdlib.h>
#include <string.h>

#include "devices.h"

#define SECTOR 512
#define NEVER  UINT64_MAX

struct cached_write {
	struct cached_write *next;
	uint64_t serial, offset, size;
	uint8_t bytes[];
};

struct caladan_simulator {
	struct caladan_device device;
	uint8_t *medium;
	struct cached_write *cached, **cached_end; /* oldest first */
	struct request_list pending;
	unsigned int pending_count;
	uint64_t random, steps, cut_step, failure_countdown;
	uint64_t spoilt_start, spoilt_end;
	bool cut, keeps_cache;
};

/* SplitMix64 */
static uint64_t draw(struct caladan_simulator *disk, uint64_t bound)
{
	uint64_t value = disk->random += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % bound;
}

static struct caladan_simulator *disk_of(struct caladan_device *device)
{
	return container_of(device, struct caladan_simulator, device);
}

static void cache_write(struct caladan_simulator *disk, const struct caladan_request *request)
{
	struct cached_write *write = malloc(sizeof(*write) + request->size);

	if (!write)
		abort();
	*write = (struct cached_write){ NULL, disk->steps, request->offset, request->size };
	memcpy(write->bytes, request->buffer, request->size);
	*disk->cached_end = write;
	disk->cached_end = &write->next;
}

static void drop_oldest(struct caladan_simulator *disk)
{
	struct cached_write *write = disk->cached;

	disk->cached = write->next;
	if (!disk->cached)
		disk->cached_end = &disk->cached;
	free(write);
}

static void flush_before(struct caladan_simulator *disk, uint64_t serial)
{
	for (; disk->cached && disk->cached->serial < serial; drop_oldest(disk))
		memcpy(disk->medium + disk->cached->offset, disk->cached->bytes,
		       disk->cached->size);
}

static void read_through_cache(const struct caladan_simulator *disk,
			       struct caladan_request *request)
{
	uint8_t *buffer = request->buffer;

	memcpy(buffer, disk->medium + request->offset, request->size);
	for (const struct cached_write *write = disk->cached; write; write = write->next) {
		uint64_t start = max(write->offset, request->offset);
		uint64_t end = min(write->offset + write->size, request->offset + request->size);

		if (start < end)
			memcpy(buffer + (start - request->offset),
			       write->bytes + (start - write->offset), end - start);
	}
}

enum fate {
	KEPT,
	DROPPED,
	TORN,
	SCRAMBLED,
	FATES
};

static void land_sector(struct caladan_simulator *disk, uint8_t *sector, const uint8_t *bytes,
			enum fate fate)
{
	static const uint8_t blank[SECTOR];
	size_t tear = draw(disk, SECTOR);

	if (fate == KEPT)
		memcpy(sector, bytes, SECTOR);
	else if (fate == TORN)
		memcpy(sector, bytes, tear);
	else if (fate == SCRAMBLED && memcmp(sector, blank, SECTOR) != 0)
		for (size_t i = 0; i < SECTOR; i++)
			sector[i] = draw(disk, UINT8_MAX + 1);
}

/* A write mostly has one fate, or nearly whole ones would never come up. */
static void land_cache(struct caladan_simulator *disk)
{
	for (; disk->cached; drop_oldest(disk)) {
		const struct cached_write *write = disk->cached;
		enum fate usual = draw(disk, 3) ? draw(disk, FATES) : KEPT;
		uint64_t exceptions = draw(disk, 3) * draw(disk, 3), sectors = write->size / SECTOR;

		for (uint64_t at = 0; at < write->size; at += SECTOR)
			land_sector(disk, disk->medium + write->offset + at, write->bytes + at,
				    draw(disk, sectors) < exceptions * exceptions
					    ? draw(disk, FATES)
					    : usual);
	}
}

static void cut(struct caladan_simulator *disk)
{
	disk->cut = true;
	for (struct caladan_request *request = disk->pending.first; request;
	     request = request->next)
		if (request->operation == CALADAN_WRITE && draw(disk, 2))
			cache_write(disk, request);
	if (!disk->keeps_cache)
		land_cache(disk);
}

static void step(struct caladan_simulator *disk)
{
	if (!disk->cut && ++disk->steps >= disk->cut_step)
		cut(disk);
}

static void simulator_submit(struct caladan_device *device, struct caladan_request *request)
{
	struct caladan_simulator *disk = disk_of(device);

	if ((request->offset | request->size) % CALADAN_BLOCK || request->offset > device->size ||
	    request->size > device->size - request->offset)
		abort();
	request_list_add(&disk->pending, request);
	disk->pending_count++;
	step(disk);
	request->progress = disk->steps; /* a flush covers the writes that ended before this */
}

static struct caladan_request *take_any(struct caladan_simulator *disk)
{
	struct caladan_request **link = &disk->pending.first, *previous = NULL, *request;

	for (uint64_t skip = draw(disk, disk->pending_count--); skip; skip--) {
		previous = *link;
		link = &previous->next;
	}
	request = *link;
	*link = request->next;
	if (!request->next)
		disk->pending.last = previous;
	return request;
}

static bool reads_spoilt_bytes(const struct caladan_simulator *disk,
			       const struct caladan_request *request)
{
	return request->operation == CALADAN_READ &&
	       max(request->offset, disk->spoilt_start) <
		       min(request->offset + request->size, disk->spoilt_end);
}

static int perform(struct caladan_simulator *disk, struct caladan_request *request)
{
	bool fails = disk->failure_countdown-- == 0;

	if (request->operation == CALADAN_WRITE && (!fails || draw(disk, 2)))
		cache_write(disk, request);
	if (fails || reads_spoilt_bytes(disk, request))
		return -EIO;
	if (request->operation == CALADAN_READ)
		read_through_cache(disk, request);
	else if (request->operation == CALADAN_FLUSH)
		flush_before(disk, request->progress);
	return 0;
}

static bool simulator_poll(struct caladan_device *device)
{
	struct caladan_simulator *disk = disk_of(device);
	struct caladan_request *request;
	int error;

	if (!disk->pending_count || !draw(disk, 3))
		return false;
	request = take_any(disk);
	error = disk->cut ? -EIO : perform(disk, request);
	step(disk);
	request->done(request, disk->cut ? -EIO : error);
	return true;
}

static bool simulator_may_sleep(struct caladan_device *device)
{
	return !disk_of(device)->pending_count;
}

static bool simulator_reaches(struct caladan_device *device, const void *memory, size_t size)
{
	(void)device;
	(void)memory;
	(void)size;
	return true;
}

static void simulator_close(struct caladan_device *device)
{
	if (disk_of(device)->pending_count)
		abort();
}

static const struct caladan_device_operations simulator_operations = {
	.submit = simulator_submit,
	.poll = simulator_poll,
	.may_sleep = simulator_may_sleep,
	.reaches = simulator_reaches,
	.close = simulator_close,
};

struct caladan_simulator *caladan_simulator_create(uint64_t size, uint64_t seed)
{
	struct caladan_simulator *disk = malloc(sizeof(*disk));
	uint8_t *medium = calloc(1, size);

	if (!disk || !medium)
		abort();
	*disk = (struct caladan_simulator){
		.device = { .operations = &simulator_operations, .size = size, .descriptor = -1 },
		.medium = medium,
		.cached_end = &disk->cached,
		.random = seed,
		.cut_step = NEVER,
		.failure_countdown = NEVER,
	};
	return disk;
}

void caladan_simulator_destroy(struct caladan_simulator *disk)
{
	while (disk->cached)
		drop_oldest(disk);
	free(disk->medium);
	free(disk);
}

struct caladan_device *caladan_simulator_device(struct caladan_simulator *disk)
{
	if (disk->cut)
		disk->cut_step = NEVER;
	disk->cut = false;
	return &disk->device;
}

uint64_t caladan_simulator_steps(const struct caladan_simulator *disk)
{
	return disk->steps;
}

static void schedule_cut(struct caladan_simulator *disk, uint64_t steps, bool keeps_cache)
{
	disk->keeps_cache = keeps_cache;
	disk->cut_step = disk->steps + steps;
	if (!steps)
		cut(disk);
}

void caladan_simulator_cut_after(struct caladan_simulator *disk, uint64_t steps)
{
	schedule_cut(disk, steps, false);
}

void caladan_simulator_kill_after(struct caladan_simulator *disk, uint64_t steps)
{
	schedule_cut(disk, steps, true);
}

bool caladan_simulator_is_cut(const struct caladan_simulator *disk)
{
	return disk->cut;
}

void caladan_simulator_fail_after(struct caladan_simulator *disk, uint64_t requests)
{
	disk->failure_countdown = requests;
}

void caladan_simulator_spoil(struct caladan_simulator *disk, uint64_t offset, uint64_t size)
{
	disk->spoilt_start = offset;
	disk->spoilt_end = offset + size;
}

uint8_t *caladan_simulator_bytes(struct caladan_simulator *disk)
{
	return disk->medium;
}
