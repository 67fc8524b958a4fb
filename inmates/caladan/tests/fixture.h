/* SPDX-License-Identifier: GPL-2.0-only */
/* One log of numbered entries on a simulated disk. */
#ifndef CALADAN_TESTS_FIXTURE_H
#define CALADAN_TESTS_FIXTURE_H

#include "../lib/checksum.h"
#include "support.h"

#define AREA_SIZE   (1 << 20)
#define LAST_LABEL  (AREA_SIZE - LABEL_SIZE)
#define LAST_ANCHOR (LAST_LABEL - CALADAN_BLOCK)
#define RING_START  (LOGS_START + CALADAN_BLOCK)

static struct caladan_simulator *disk;
static struct caladan_area *area;
static struct caladan_log *journal;
static int callbacks, last_error;

static inline int open_area(unsigned int flags)
{
	area = NULL;
	return caladan_open_device(caladan_simulator_device(disk), flags, &area);
}

static inline int open_log(const char *name, uint64_t size, struct caladan_log **log)
{
	const struct caladan_options options = { CALADAN_CREATE, CALADAN_LOG, size, 64 << 10 };

	return caladan_log_open(area, name, &options, log);
}

static inline void open_both(void)
{
	assert_ok(open_area(CALADAN_CREATE));
	assert_ok(open_log("journal", 0, &journal));
}

static inline void close_area(void)
{
	if (area)
		caladan_close(area);
	area = NULL;
}

static inline void crash(void)
{
	caladan_simulator_cut_after(disk, 0);
	close_area();
}

static inline int make_disk(__attribute__((unused)) void **state)
{
	disk = caladan_simulator_create(AREA_SIZE, 1);
	callbacks = last_error = 0;
	return 0;
}

static inline int drop_disk(__attribute__((unused)) void **state)
{
	close_area();
	caladan_simulator_destroy(disk);
	return 0;
}

static inline void count_callback(__attribute__((unused)) void *context, int error)
{
	callbacks++;
	last_error = error;
}

static inline int append(uint32_t number, unsigned int flags)
{
	uint32_t entry[250] = { number };

	return caladan_append_copy(journal, entry, sizeof(entry), flags, count_callback, NULL);
}

/* Each takes one block. */
static inline void commit_each(uint32_t first, uint32_t end)
{
	for (; first < end; first++) {
		assert_ok(append(first, 0));
		assert_ok(caladan_sync(journal));
	}
}

static inline void expect_entries(struct caladan_reader *reader, uint32_t first, uint32_t end,
				  int then)
{
	struct caladan_entry entry;

	for (; first < end; first++) {
		assert_int_equal(caladan_read(reader, 0, &entry), 1);
		assert_int_equal(*(const uint32_t *)entry.data, first);
	}
	assert_int_equal(caladan_read(reader, 0, &entry), then);
}

static inline void expect_log(uint32_t first, uint32_t end, int then)
{
	struct caladan_reader *reader;

	assert_ok(caladan_reader_open(journal, 0, &reader));
	expect_entries(reader, first, end, then);
	caladan_reader_close(reader);
}

#define ON_A_DISK(test) cmocka_unit_test_setup_teardown(test, make_disk, drop_disk)

#endif
