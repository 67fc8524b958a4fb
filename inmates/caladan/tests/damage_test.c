// SPDX-License-Identifier: GPL-2.0-only
/* Opening an area whose disk has changed since: wiped, grown, decayed or partly unreadable. */
#include <caladan/device.h>

#include "fixture.h"

TEST(either_end_of_the_area_may_be_wiped)
{
	const size_t stretch = AREA_SIZE / 4, starts[] = { 0, AREA_SIZE - stretch };
	const uint32_t first = stretch / CALADAN_BLOCK;

	open_both();
	commit_each(0, first);
	assert_ok(caladan_trim(journal, caladan_tail(journal), NULL, NULL));
	commit_each(first, first + 3);
	for (size_t i = 0; i < 2; i++) {
		crash();
		memset(caladan_simulator_bytes(disk) + starts[i], 0, stretch);
		open_both();
		assert_true(status_of(journal).lost_copy);
		expect_log(first, first + 3, 0);
	}
}

TEST(the_second_label_follows_a_growing_disk_through_any_crash)
{
	int error = -EIO;

	for (uint64_t steps = 1; error; steps++) {
		memset(caladan_simulator_bytes(disk), 0, AREA_SIZE);
		caladan_simulator_device(disk)->size = AREA_SIZE / 2;
		open_both();
		commit_each(0, 3);
		close_area();
		caladan_simulator_device(disk)->size = AREA_SIZE;
		caladan_simulator_cut_after(disk, steps);
		error = open_area(0);
		crash();
		open_both();
		assert_true(error || !status_of(journal).lost_copy);
		close_area();
		memset(caladan_simulator_bytes(disk), 0, LABEL_SIZE);
		open_both();
		expect_log(0, 3, 0);
		close_area();
	}
}

TEST(a_log_settles_once_it_is_idle_and_not_before)
{
	open_both();
	for (uint32_t i = 0; i < 3; i++) {
		commit_each(i, i + 1);
		caladan_poll(area);
		caladan_settle_idle(area);
		assert_false(caladan_busy(area));
	}
	caladan_settle_idle(area);
	while (caladan_busy(area))
		caladan_poll(area);
	caladan_settle_idle(area);
	assert_false(caladan_busy(area));
	crash();
	caladan_simulator_bytes(disk)[RING_START + 2 * CALADAN_BLOCK + 100] ^= 1;
	open_both();
	expect_log(0, 2, -EUCLEAN);
}

TEST(a_crash_while_settling_loses_nothing)
{
	for (uint32_t count = 0; count < 40; count += 2) {
		open_both();
		expect_log(0, count, 0);
		commit_each(count, count + 1);
		caladan_settle_idle(area);
		caladan_settle_idle(area);
		caladan_poll(area);
		caladan_simulator_cut_after(disk, 1 + count / 2);
		assert_ok(append(count + 1, 0));
		caladan_sync(journal);
		crash();
		open_both();
		if (caladan_tail(journal) == (count + 1ULL) * CALADAN_BLOCK) {
			assert_int_equal(last_error, -EIO);
			commit_each(count + 1, count + 2);
		}
		close_area();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_DISK(either_end_of_the_area_may_be_wiped),
		ON_A_DISK(the_second_label_follows_a_growing_disk_through_any_crash),
		ON_A_DISK(a_log_settles_once_it_is_idle_and_not_before),
		ON_A_DISK(a_crash_while_settling_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
