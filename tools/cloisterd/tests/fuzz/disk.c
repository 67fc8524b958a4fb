// SPDX-License-Identifier: GPL-2.0-only
/* The disk server against a model. It keeps its size, and one that is read-only keeps its bytes. */
#include <sys/mman.h>
#include <unistd.h>

#include <cloister/link-disk.h>

#include "../../disk.h"
#include "link.h"

#define DISK_SIZE (8 * DISK_SECTOR)

enum action {
	REQUEST,
	SCRIBBLE,
	ACTIONS
};

static uint8_t model[DISK_SIZE];
static struct disk disk;

void disk_seeds(void)
{
	SEED(PART_DISK, 0);
	for (uint32_t call = cloister_disk_zero_number; call; call--) {
		struct cloister_disk_request request = {
			{ call, 0, call }, .read = { DISK_SECTOR, DISK_SECTOR, BUFFERS }
		};

		if (call == cloister_disk_zero_number)
			request.zero.size = DISK_SECTOR;
		SEED(REQUEST, sizeof(request) - 1);
		seed_bytes(&request, sizeof(request));
	}
	SEED(SCRIBBLE, 33, 0, 64, 0);
	seed_end();
}

static void follow(const struct cloister_disk_request *request)
{
	uint32_t call = request->header.call;
	uint64_t offset = request->read.offset,
		 size = call == cloister_disk_zero_number ? request->zero.size : request->read.size;

	if (call == cloister_disk_describe_number || call == cloister_disk_flush_number)
		return;
	assert_true(offset <= DISK_SIZE && size <= DISK_SIZE - offset);
	assert_true(call == cloister_disk_read_number || !disk.read_only);
	if (call == cloister_disk_zero_number) {
		memset(model + offset, 0, size);
		return;
	}
	assert_in_range(request->read.buffer, BUFFERS, LINK_SIZE - size);
	if (call == cloister_disk_write_number)
		memcpy(model + offset, port.end.memory + request->write.buffer, size);
	else
		assert_false(memcmp(model + offset, port.end.memory + request->read.buffer, size));
}

static void ask(const struct server *server, bool honest)
{
	struct cloister_disk_request request = { 0 };
	size_t size = 1 + take_number(1) % sizeof(request);
	struct cloister_disk_reply reply = { 0 };
	void *place;

	take_bytes(&request, size);
	if (cloister_record_reserve(&client, size, &place) <= 0)
		return;
	memcpy(place, &request, size);
	cloister_record_send(&client, size);
	serve_all(server);
	if (!honest)
		return;
	assert_int_equal(cloister_disk_next_reply(&client, &reply), 1);
	assert_int_equal(reply.header.tag, request.header.tag);
	if (!reply.header.status)
		follow(&request);
}

void disk_fuzz(void)
{
	struct server server = disk_server(&disk);
	int file = memfd_create("disk", 0);
	uint8_t found[DISK_SIZE + 1];
	bool honest = true;

	memset(model, 'd', sizeof(model));
	memset(port.end.memory + BUFFERS, 'b', DISK_SECTOR + 1);
	assert_int_equal(write(file, model, sizeof(model)), sizeof(model));
	assert_true(disk_open(&disk, &port, file));
	while (fuzz_input.left) {
		if (take_number(1) % ACTIONS == REQUEST) {
			ask(&server, honest);
			continue;
		}
		scribble(port.end.memory, BUFFERS);
		honest = false;
		serve_all(&server);
	}
	assert_int_equal(pread(file, found, sizeof(found), 0), DISK_SIZE);
	if (honest || disk.read_only)
		assert_false(memcmp(found, model, DISK_SIZE));
	close(file);
}
