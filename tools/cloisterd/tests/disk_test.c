// SPDX-License-Identifier: GPL-2.0-only
/* The disk server against a model, and against a cell that means harm. */
#include <errno.h>

#include <cloister/link-disk.h>

#include "../disk.h"
#include "fixture.h"

#define DISK_SIZE  (128 * KIB)
#define RAGGED_END 100 /* of the file, which is no part of the disk */
#define BATCH	   8

static struct disk disk;
static struct server server;
static uint8_t model[DISK_SIZE];
static int file;

static int begin(void **state)
{
	(void)state;
	fixture_begin();
	file = open("image", O_RDWR | O_CREAT, S_IRWXU);
	fill_randomly(model, sizeof(model));
	assert_int_equal(write(file, model, sizeof(model)), sizeof(model));
	assert_return_code(ftruncate(file, DISK_SIZE + RAGGED_END), 0);
	server = disk_server(&disk);
	return !disk_open(&disk, &port, file);
}

static struct cloister_disk_reply next_reply(void)
{
	struct cloister_disk_reply reply;

	serve_all(&server);
	assert_int_equal(cloister_disk_next_reply(&client, &reply), 1);
	return reply;
}

#define CALL(name, ...)                                                                 \
	(cloister_disk_##name(&client, 1,                                               \
			      &(struct cloister_disk_##name##_request){ __VA_ARGS__ }), \
	 next_reply())
#define STATUS(...) (-CALL(__VA_ARGS__).header.status)

static void assert_file_is_the_model(void)
{
	static uint8_t bytes[DISK_SIZE];

	assert_int_equal(lseek(file, 0, SEEK_END), DISK_SIZE + RAGGED_END);
	assert_int_equal(pread(file, bytes, sizeof(bytes), 0), sizeof(bytes));
	assert_memory_equal(bytes, model, sizeof(model));
}

static void a_limit_holds_requests_back_through_new_sessions_until_it_is_lifted(void **state)
{
	const struct cloister_disk_write_request large = { 0, DISK_SIZE, BUFFERS };
	struct cloister_disk_reply reply;

	(void)state;
	disk.state->limits.rate = 1; /* so the first request takes days to pay for */
	assert_int_equal(STATUS(write, 0, DISK_SIZE, BUFFERS), 0);
	for (int session = 0; session < 2; session++) {
		cloister_disk_write(&client, 1, &large);
		serve_all(&server);
		assert_int_equal(cloister_disk_next_reply(&client, &reply), 0);
		assert_in_range(server.attend(&disk), 1, MS_PER_SECOND);
		cloister_ring_open(&client);
	}
	assert_int_equal(port.usage->bytes_written, DISK_SIZE);
	disk.state->limits.rate = 0;
	serve_all(&server);
	assert_int_equal(STATUS(write, 0, DISK_SIZE, BUFFERS), 0);
	assert_int_equal(server.attend(&disk), -1);
}

static void it_behaves_like_a_disk(void **state)
{
	uint8_t *buffer = port.end.memory + BUFFERS;
	uint64_t read = 0;

	(void)state;
	assert_int_equal(CALL(describe).describe.size, DISK_SIZE);
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t offset = random_below(DISK_SIZE / DISK_SECTOR) * DISK_SECTOR;
		uint32_t size = random_below(MIN(DISK_SIZE - offset, 8 * KIB) / DISK_SECTOR + 1) *
				DISK_SECTOR;

		if (round % 2) {
			assert_int_equal(STATUS(read, offset, size, BUFFERS), 0);
			assert_memory_equal(buffer, model + offset, size);
			read += size;
		} else if (round % BATCH) {
			fill_randomly(model + offset, size);
			memcpy(buffer, model + offset, size);
			assert_int_equal(STATUS(write, offset, size, BUFFERS), 0);
		} else {
			memset(model + offset, 0, size);
			assert_int_equal(STATUS(zero, offset, size), 0);
		}
	}
	assert_int_equal(STATUS(flush), 0);
	assert_file_is_the_model();
	assert_int_equal(port.usage->bytes_read, read);
	assert_int_equal(port.usage->requests, ROUNDS + 2);
}

static void reads_that_wait_for_the_drive_keep_their_order(void **state)
{
	const uint32_t size = DISK_SIZE / BATCH;

	(void)state;
	fdatasync(file);
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	for (uint32_t i = 0; i < BATCH; i++)
		cloister_disk_read(
			&client, i,
			&(struct cloister_disk_read_request){ i * size, size, BUFFERS + i * size });
	for (uint32_t i = 0; i < BATCH; i++)
		assert_int_equal(next_reply().header.tag, i);
	assert_memory_equal(port.end.memory + BUFFERS, model, DISK_SIZE);
}

static void nothing_outside_the_disk_or_the_buffers_is_reached(void **state)
{
	static const struct cloister_disk_write_request bad[] = {
		{ DISK_SIZE, DISK_SECTOR, BUFFERS },
		{ DISK_SIZE - DISK_SECTOR, 2 * DISK_SECTOR, BUFFERS },
		{ -(uint64_t)DISK_SECTOR, 2 * DISK_SECTOR, BUFFERS },
		{ 1, DISK_SECTOR, BUFFERS },
		{ 0, 1, BUFFERS },
		{ 0, DISK_SECTOR, BUFFERS - 1 },
		{ 0, DISK_SECTOR, LINK_SIZE - DISK_SECTOR + 1 },
		{ 0, 2 * DISK_SECTOR, -DISK_SECTOR },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(STATUS(write, bad[i].offset, bad[i].size, bad[i].buffer), EINVAL);
		assert_int_equal(STATUS(read, bad[i].offset, bad[i].size, bad[i].buffer), EINVAL);
	}
	assert_int_equal(STATUS(zero, DISK_SECTOR, -(uint64_t)DISK_SECTOR), EINVAL);
	assert_file_is_the_model();
}

static void a_failed_flush_is_never_forgotten(void **state)
{
	(void)state;
	disk.file = -1;
	assert_int_equal(STATUS(flush), EIO);
	port_resume();
	assert_true(disk_open(&disk, &port, file));
	assert_int_equal(STATUS(flush), EIO);
}

static void a_read_only_disk_outlasts_a_scribbling_cell(void **state)
{
	(void)state;
	port.end.link.flags = CLOISTER_LINK_READ_ONLY;
	assert_true(disk_open(&disk, &port, file));
	for (int round = 0; round < ROUNDS; round++) {
		const uint32_t words[] = { random_below(DISK_SIZE) & -DISK_SECTOR, 0,
					   random_below(BATCH) * DISK_SECTOR,
					   random_below(2 * LINK_SIZE) };
		struct cloister_disk_reply reply;

		if (cloister_call_send(&client,
				       (struct cloister_call_header){ .call = random_below(BATCH) },
				       words, random_below(sizeof(words) + 1)) < 0)
			cloister_ring_open(&client);
		if (!random_below(BATCH))
			port.end.memory[random_below(round % 2 ? BUFFERS : CLOISTER_FRAME_SIZE)] =
				random();
		serve_all(&server);
		if (cloister_disk_next_reply(&client, &reply) <= 0)
			cloister_ring_open(&client);
	}
	cloister_ring_open(&client);
	assert_int_equal(STATUS(write, 0, DISK_SECTOR, BUFFERS), EROFS);
	assert_int_equal(STATUS(zero, 0, DISK_SECTOR), EROFS);
	assert_file_is_the_model();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, fixture_end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_behaves_like_a_disk),
		TEST(a_limit_holds_requests_back_through_new_sessions_until_it_is_lifted),
		TEST(reads_that_wait_for_the_drive_keep_their_order),
		TEST(nothing_outside_the_disk_or_the_buffers_is_reached),
		TEST(a_failed_flush_is_never_forgotten),
		TEST(a_read_only_disk_outlasts_a_scribbling_cell),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
