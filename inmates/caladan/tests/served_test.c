// SPDX-License-Identifier: GPL-2.0-only
/* The served disk, on a link whose server is late, restarts, fails and goes. */
#include <cloister/link-device.h>
#include <cloister/link-disk.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../link/platform.h"
#include "support.h"

#define DISK_SIZE  (2 << 20)
#define RING_SIZE  4096U
#define LINK_SIZE  (512 << 10) /* three slots, so that requests wait for them */
#define ENTRY_SIZE 150000
#define ENTRIES	   8

static uint8_t *frames, disk[DISK_SIZE];
static struct cloister_ring ring;
static unsigned short seed[3];
static unsigned int sessions;
static bool is_gone;
static int write_status;

static int describe(void *context, const struct cloister_disk_describe_request *request,
		    struct cloister_disk_describe_reply *reply)
{
	(void)context, (void)request;
	*reply = (struct cloister_disk_describe_reply){ DISK_SIZE, CALADAN_BLOCK, false };
	return 0;
}

static int read_disk(void *context, const struct cloister_disk_read_request *request,
		     struct cloister_disk_read_reply *reply)
{
	(void)context, (void)reply;
	memcpy(frames + request->buffer, disk + request->offset, request->size);
	return 0;
}

static int write_disk(void *context, const struct cloister_disk_write_request *request,
		      struct cloister_disk_write_reply *reply)
{
	(void)context, (void)reply;
	memcpy(disk + request->offset, frames + request->buffer, request->size);
	return write_status;
}

static int flush(void *context, const struct cloister_disk_flush_request *request,
		 struct cloister_disk_flush_reply *reply)
{
	(void)context, (void)request, (void)reply;
	return 0;
}

/* The server runs whenever the client is about to sleep. */
uint32_t link_arm(struct link_end *ends, unsigned int count)
{
	static const struct cloister_disk_server server = { describe, read_disk, write_disk, flush,
							    NULL };

	(void)ends, (void)count;
	if (!is_gone && (nrand48(seed) % 8 == 0 || cloister_disk_serve(&ring, &server, NULL) < 0)) {
		cloister_ring_open(&ring);
		sessions++;
	}
	return 0;
}

bool link_take(struct link_end *end, struct link_query query)
{
	(void)query;
	*end = (struct link_end){ .memory = frames, .handle = open("/dev/null", O_RDONLY) };
	end->about = (struct cloister_link){ .protocol = CLOISTER_PROTOCOL_DISK,
					     .size = LINK_SIZE,
					     .ring_size = RING_SIZE };
	cloister_ring_attach(&end->ring, frames, RING_SIZE, 1);
	cloister_ring_resume(&end->ring);
	return true;
}

void link_close(struct link_end *end)
{
	close(end->handle);
}

bool link_is_gone(const struct link_end *end)
{
	(void)end;
	return is_gone;
}

void link_ring(struct link_end *end)
{
	(void)end;
}

void link_sleep(struct link_end *ends, unsigned int count, uint32_t armed, uint64_t timeout)
{
	(void)ends, (void)count, (void)armed, (void)timeout;
}

uint64_t link_changes(void)
{
	return 1;
}

uint64_t link_clock(void)
{
	return 0;
}

static struct caladan_area *area;

static struct caladan_log *open_log(void)
{
	const struct caladan_options options = { .flags = CALADAN_CREATE };
	struct caladan_log *log = NULL;

	assert_ok(caladan_open(CLOISTER_LINK_FOLDER "/storage", CALADAN_CREATE, 0, &area));
	assert_ok(caladan_log_open(area, "log", &options, &log));
	return log;
}

static uint8_t *entry_of(unsigned int number)
{
	static uint8_t bytes[ENTRY_SIZE];

	for (size_t at = 0; at < sizeof(bytes); at++)
		bytes[at] = at / (number + 1) + at / CALADAN_BLOCK;
	return bytes;
}

TEST(calls_that_a_new_session_has_lost_are_made_again)
{
	struct caladan_log *log = open_log();
	struct caladan_reader *reader;
	struct caladan_entry entry;

	for (unsigned int number = 0; number < ENTRIES; number++) {
		assert_ok(caladan_append_copy(log, entry_of(number), ENTRY_SIZE, 0, NULL, NULL));
		if (number % (ENTRIES / 2) == 0)
			assert_ok(caladan_sync(log));
	}
	assert_ok(caladan_close(area));
	assert_ok(caladan_reader_open(open_log(), 0, &reader));
	for (unsigned int number = 0; number < ENTRIES; number++) {
		assert_int_equal(caladan_read(reader, 0, &entry), 1);
		assert_true(!memcmp(entry.data, entry_of(number), ENTRY_SIZE));
	}
	caladan_reader_close(reader);
	assert_ok(caladan_close(area));
	assert_true(sessions > ENTRIES);
}

static void assert_append_fails(struct caladan_log *log, int error)
{
	assert_ok(caladan_append_copy(log, "entry", sizeof("entry"), 0, NULL, NULL));
	assert_int_equal(caladan_sync(log), error);
	caladan_close(area);
}

TEST(the_servers_error_and_its_end_reach_the_program)
{
	struct caladan_log *log = open_log();

	write_status = -ENOSPC;
	assert_append_fails(log, -ENOSPC);
	write_status = 0;
	log = open_log();
	is_gone = true;
	assert_append_fails(log, -ENODEV);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_that_a_new_session_has_lost_are_made_again),
		cmocka_unit_test(the_servers_error_and_its_end_reach_the_program),
	};

	frames = memset(aligned_alloc(CLOISTER_FRAME_SIZE, LINK_SIZE), 0, LINK_SIZE);
	cloister_ring_attach(&ring, frames, RING_SIZE, 0);
	cloister_ring_open(&ring);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
