// SPDX-License-Identifier: GPL-2.0-only
/* Timed calls, on a clock that only the test moves. */
#include <caladan/device.h>
#include <time.h>

#include "fixture.h"

#define READ_NS	 7
#define WRITE_NS 1000
#define FLUSH_NS 50000

static uint64_t now = 1;
static unsigned int clock_reads;
static struct caladan_device_operations operations;
static void (*real_submit)(struct caladan_device *device, struct caladan_request *request);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the others are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	(void)clock;
	clock_reads++;
	*time = (struct timespec){ .tv_nsec = (long)now };
	return 0;
}

static void slow_submit(struct caladan_device *device, struct caladan_request *request)
{
	now += (const uint64_t[]){ READ_NS, WRITE_NS, FLUSH_NS }[request->operation];
	real_submit(device, request);
}

static void open_slow_log(void)
{
	struct caladan_device *device = caladan_simulator_device(disk);

	operations = *device->operations;
	real_submit = operations.submit;
	operations.submit = slow_submit;
	device->operations = &operations;
	assert_ok(caladan_open_device(device, CALADAN_CREATE, &area));
	assert_ok(open_log("journal", 0, &journal));
}

static void assert_times(const struct caladan_timing *timing, uint64_t queued, uint64_t device,
			 uint64_t flush)
{
	assert_int_equal(timing->queued_ns, queued);
	assert_int_equal(timing->device_ns, device);
	assert_int_equal(timing->flush_ns, flush);
}

static void append_timed(struct caladan_timing *timing)
{
	void *entry;

	assert_ok(caladan_entry_create(journal, 0, 0, &entry));
	caladan_append_timed(journal, 0, count_callback, NULL, timing);
}

TEST(an_append_is_queued_until_the_poll_and_behind_another_commit)
{
	struct caladan_timing first, second;

	open_slow_log();
	append_timed(&first);
	now += 3;
	caladan_poll(area);
	append_timed(&second);
	assert_ok(caladan_sync(journal));
	assert_int_equal(callbacks, 2);
	assert_times(&first, 3, WRITE_NS, FLUSH_NS);
	assert_times(&second, FLUSH_NS, WRITE_NS, FLUSH_NS);
}

TEST(a_sync_counts_only_what_it_waits_for)
{
	struct caladan_timing timing;

	open_slow_log();
	assert_ok(append(0, 0));
	assert_ok(caladan_sync_timed(journal, &timing));
	assert_times(&timing, 0, WRITE_NS, FLUSH_NS);
	assert_ok(caladan_sync_timed(journal, &timing));
	assert_times(&timing, 0, 0, 0);
	assert_ok(append(1, 0));
	caladan_poll(area);
	assert_ok(caladan_sync_timed(journal, &timing));
	assert_times(&timing, 0, 0, FLUSH_NS);
}

TEST(a_read_counts_the_disk_only_if_it_goes_there)
{
	struct caladan_timing timing;
	struct caladan_reader *reader;
	struct caladan_entry entry;

	open_slow_log();
	commit_each(0, 2);
	assert_ok(caladan_reader_open(journal, 0, &reader));
	assert_int_equal(caladan_read_timed(reader, &entry, &timing), 1);
	assert_times(&timing, 0, READ_NS, 0);
	assert_int_equal(caladan_read_timed(reader, &entry, &timing), 1);
	assert_times(&timing, 0, 0, 0);
	caladan_reader_close(reader);
}

TEST(a_failure_is_passed_on_and_plain_calls_read_no_clock)
{
	struct caladan_timing timing;

	open_slow_log();
	append_timed(&timing);
	assert_ok(caladan_sync(journal));
	clock_reads = 0;
	commit_each(0, 3);
	assert_int_equal(clock_reads, 0);
	caladan_simulator_fail_after(disk, 0);
	append_timed(&timing);
	assert_int_equal(caladan_sync(journal), -EIO);
	assert_int_equal(last_error, -EIO);
	assert_times(&timing, 0, WRITE_NS, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_DISK(an_append_is_queued_until_the_poll_and_behind_another_commit),
		ON_A_DISK(a_sync_counts_only_what_it_waits_for),
		ON_A_DISK(a_read_counts_the_disk_only_if_it_goes_there),
		ON_A_DISK(a_failure_is_passed_on_and_plain_calls_read_no_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
