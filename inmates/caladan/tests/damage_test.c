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

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_DISK(either_end_of_the_area_may_be_wiped),
		ON_A_DISK(the_second_label_follows_a_growing_disk_through_any_crash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
