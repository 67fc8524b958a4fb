// SPDX-License-Identifier: BSD-2-Clause
/*
 * A disk that root serves over a link. Each call under way has a slot of the link's buffers, and
 * its data is copied through that. There is no time-out: the server may be restarting. If it comes
 * back with a new session, every call that it has not answered is made again.
 */
#include <cloister/link-disk.h>
#include <cloister/link-end.h>
#include <stdlib.h>
#include <string.h>

#include "devices.h"

#define MAX_SLOTS	32 /* their calls fit in the smallest ring */
#define LARGEST_SLOT	0x20000
#define OPEN_PATIENCE_S 60
#define NS_PER_S	1000000000ULL

struct slot {
	struct caladan_request *request; /* NULL if it is free */
	uint64_t start;			 /* in the request */
	uint32_t size;
	uint64_t tag; /* never used again, and the slot's number modulo MAX_SLOTS */
};

struct served_device {
	struct link_end end;
	struct caladan_device device;
	struct slot slots[MAX_SLOTS];
	uint32_t free_slots, unsent_slots; /* a bit for each */
	uint32_t slot_size;
	struct request_list waiting;
	bool gone;
};

static struct served_device *served_of(struct caladan_device *device)
{
	return container_of(device, struct served_device, device);
}

static uint32_t buffer_of(const struct served_device *disk, const struct slot *slot)
{
	return cloister_ring_extent(disk->end.about.ring_size) +
	       (slot - disk->slots) * disk->slot_size;
}

static int send_call(struct served_device *disk, const struct slot *slot)
{
	struct cloister_ring *ring = &disk->end.ring;
	uint64_t offset = slot->request->offset + slot->start;
	uint32_t buffer = buffer_of(disk, slot);

	if (slot->request->operation == CALADAN_READ)
		return cloister_disk_read(
			ring, slot->tag,
			&(struct cloister_disk_read_request){ offset, slot->size, buffer });
	if (slot->request->operation == CALADAN_WRITE)
		return cloister_disk_write(
			ring, slot->tag,
			&(struct cloister_disk_write_request){ offset, slot->size, buffer });
	return cloister_disk_flush(ring, slot->tag, &(struct cloister_disk_flush_request){});
}

/* Takes any result of the link's, and passes it on. */
static int note_restart(struct served_device *disk, int result)
{
	for (unsigned int number = 0; result == LINK_RESTARTED && number < MAX_SLOTS; number++)
		disk->unsent_slots |= disk->slots[number].request ? 1U << number : 0;
	return result;
}

static void send_calls(struct served_device *disk)
{
	while (disk->unsent_slots) {
		int result = send_call(disk, &disk->slots[__builtin_ctz(disk->unsent_slots)]);

		if (note_restart(disk, link_sent(&disk->end, result)) <= 0)
			return;
		disk->unsent_slots &= disk->unsent_slots - 1;
	}
}

/* Needs a free slot. True if that was the request's last part. */
static bool fill_slot(struct served_device *disk, struct caladan_request *request)
{
	unsigned int number = __builtin_ctz(disk->free_slots);
	struct slot *slot = &disk->slots[number];

	disk->free_slots &= ~(1U << number);
	disk->unsent_slots |= 1U << number;
	*slot = (struct slot){ request, request->progress,
			       min(request->size - request->progress, disk->slot_size),
			       (slot->tag / MAX_SLOTS + 1) * MAX_SLOTS + number };
	if (request->operation == CALADAN_WRITE)
		memcpy(disk->end.memory + buffer_of(disk, slot),
		       (uint8_t *)request->buffer + slot->start, slot->size);
	request->parts++;
	request->progress += slot->size;
	return request->progress == request->size;
}

static void issue_waiting(struct served_device *disk)
{
	while (disk->waiting.first && disk->free_slots)
		if (fill_slot(disk, disk->waiting.first))
			request_list_take(&disk->waiting);
	send_calls(disk);
}

static void served_submit(struct caladan_device *device, struct caladan_request *request)
{
	request->progress = 0;
	request->parts = 0;
	request->error = 0;
	request_list_add(&served_of(device)->waiting, request);
	issue_waiting(served_of(device));
}

static void complete(struct served_device *disk, struct slot *slot, int error)
{
	struct caladan_request *request = slot->request;
	uint32_t bit = 1U << (slot - disk->slots);

	if (error)
		request->error = error < 0 ? error : -EIO;
	else if (request->operation == CALADAN_READ)
		memcpy((uint8_t *)request->buffer + slot->start,
		       disk->end.memory + buffer_of(disk, slot), slot->size);
	slot->request = NULL;
	disk->free_slots |= bit;
	disk->unsent_slots &= ~bit;
	issue_waiting(disk);
	if (!--request->parts && request->progress == request->size)
		request->done(request, request->error);
}

static struct slot *any_busy_slot(struct served_device *disk)
{
	for (struct slot *slot = disk->slots; slot < disk->slots + MAX_SLOTS; slot++)
		if (slot->request)
			return slot;
	return NULL;
}

static bool served_poll(struct caladan_device *device)
{
	struct served_device *disk = served_of(device);
	struct cloister_disk_reply reply = { 0 };
	int result = cloister_disk_next_reply(&disk->end.ring, &reply);
	struct slot *slot;

	if (note_restart(disk, link_received(&disk->end, result)) > 0) {
		slot = &disk->slots[reply.header.tag % MAX_SLOTS];
		if (slot->request && slot->tag == reply.header.tag)
			complete(disk, slot, reply.header.status);
		return true;
	}
	slot = disk->gone ? any_busy_slot(disk) : NULL;
	if (slot)
		complete(disk, slot, -ENODEV);
	else
		send_calls(disk);
	return slot;
}

static bool served_may_sleep(struct caladan_device *device)
{
	struct served_device *disk = served_of(device);
	int result = link_wait(&disk->end, LINK_DATA | (disk->unsent_slots ? LINK_ROOM : 0), 0);

	disk->gone = note_restart(disk, result) == LINK_GONE;
	return !result || !any_busy_slot(disk);
}

static bool served_reaches(struct caladan_device *device, const void *memory, size_t size)
{
	(void)device, (void)memory, (void)size;
	return true;
}

static void served_close(struct caladan_device *device)
{
	link_close(&served_of(device)->end);
	free(served_of(device));
}

static const struct caladan_device_operations served_operations = {
	.submit = served_submit,
	.poll = served_poll,
	.may_sleep = served_may_sleep,
	.reaches = served_reaches,
	.close = served_close,
};

/* In a new session, which leaves behind whatever the link's last user had under way. */
static int describe(struct link_end *end, struct cloister_disk_reply *reply)
{
	int result = link_restart(end);

	while (result == LINK_RESTARTED) {
		result = link_sent(
			end, cloister_disk_describe(&end->ring, 0,
						    &(struct cloister_disk_describe_request){}));
		if (result > 0)
			result = link_wait(end, LINK_DATA, OPEN_PATIENCE_S * NS_PER_S);
		if (result > 0)
			result = link_received(end, cloister_disk_next_reply(&end->ring, reply));
	}
	if (result <= 0)
		return fail(
			ETIMEDOUT,
			"root has not served the disk \"%s\" for %d seconds; is cloisterd running?",
			end->about.name, OPEN_PATIENCE_S);
	if (reply->header.status)
		return fail(-reply->header.status, "root cannot serve the disk \"%s\": %s",
			    end->about.name, strerror(-reply->header.status));
	return 0;
}

static int prepare(struct served_device *disk, unsigned int flags)
{
	const char *name = disk->end.about.name;
	struct cloister_disk_reply reply = { 0 };
	uint64_t buffers;
	int error;

	link_buffers(&disk->end, &buffers);
	if (disk->end.about.protocol != CLOISTER_PROTOCOL_DISK || buffers < CALADAN_BLOCK)
		return fail(ENOTBLK, "the link \"%s\" is no disk", name);
	error = describe(&disk->end, &reply);
	if (error)
		return error;
	if (!reply.describe.block_size || CALADAN_BLOCK % reply.describe.block_size)
		return fail(EMEDIUMTYPE, "the disk \"%s\" has blocks of %u bytes", name,
			    reply.describe.block_size);
	if (reply.describe.read_only && !(flags & CALADAN_READ_ONLY))
		return fail(EROFS, "the disk \"%s\" is read-only", name);
	disk->slot_size = min(buffers, LARGEST_SLOT);
	disk->free_slots = (1ULL << min(buffers / disk->slot_size, MAX_SLOTS)) - 1;
	disk->device = (struct caladan_device){ .operations = &served_operations,
						.size = reply.describe.size,
						.descriptor = disk->end.handle };
	return 0;
}

int caladan_served_open(const char *name, unsigned int flags, struct caladan_device **device)
{
	struct served_device *disk = aligned_alloc(_Alignof(struct served_device), sizeof(*disk));
	int error;

	if (!disk)
		return fail_memory();
	*disk = (struct served_device){ 0 };
	if (!link_open(&disk->end, (struct link_query){ .name = name }, 0)) {
		free(disk);
		return fail(ENOENT, "there is no link \"%s\", or it is open already", name);
	}
	error = prepare(disk, flags);
	if (error)
		served_close(&disk->device);
	else
		*device = &disk->device;
	return error;
}

int caladan_first_served_open(unsigned int flags, struct caladan_device **device)
{
	int error = caladan_served_open("storage", flags, device);

	return error == -ENOENT ? caladan_served_open("storage0", flags, device) : error;
}
