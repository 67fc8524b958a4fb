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

TEST(an_unreadable_block_is_passed_over_only_in_free_space)
{
	const struct {
		uint64_t first, count;
		bool torn;
		int result;
	} cases[] = {
		{ 4, 1, false, 0 },    { 20, 64, false, 0 },  { 20, 65, false, -EIO },
		{ 2, 1, false, -EIO }, { 3, 1, false, -EIO }, { 3, 1, true, -EIO },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		memset(caladan_simulator_bytes(disk), 0, AREA_SIZE);
		open_both();
		commit_each(0, 3);
		crash();
		caladan_simulator_bytes(disk)[RING_START + 2 * CALADAN_BLOCK + 100] ^=
			cases[i].torn;
		caladan_simulator_spoil(disk, RING_START + cases[i].first * CALADAN_BLOCK,
					cases[i].count * CALADAN_BLOCK);
		assert_ok(open_area(0));
		assert_int_equal(open_log("journal", 0, &journal), cases[i].result);
		if (!cases[i].result) {
			assert_true(status_of(journal).bad_blocks);
			expect_log(0, 3, 0);
		}
		close_area();
		caladan_simulator_spoil(disk, 0, 0);
	}
}

TEST(a_commit_behind_an_unreadable_block_is_found)
{
	open_both();
	commit_each(0, 4);
	crash();
	memset(caladan_simulator_bytes(disk) + RING_START + CALADAN_BLOCK, 0, CALADAN_BLOCK);
	caladan_simulator_spoil(disk, RING_START + 2 * CALADAN_BLOCK, CALADAN_BLOCK);
	open_both();
	assert_int_equal(caladan_tail(journal), 4 * CALADAN_BLOCK);
	expect_log(0, 1, -EUCLEAN);
}

TEST(a_newer_anchor_is_not_called_damaged)
{
	struct twin_header *anchor =
		(struct twin_header *)(caladan_simulator_bytes(disk) + LOGS_START);

	open_both();
	close_area();
	anchor->version++;
	anchor->generation++;
	anchor->checksum = ~crc_add(CRC_START, &anchor->version,
				    sizeof(struct anchor) - offsetof(struct twin_header, version));
	assert_ok(open_area(0));
	assert_int_equal(open_log("journal", 0, &journal), -EPROTONOSUPPORT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_DISK(either_end_of_the_area_may_be_wiped),
		ON_A_DISK(the_second_label_follows_a_growing_disk_through_any_crash),
		ON_A_DISK(a_log_settles_once_it_is_idle_and_not_before),
		ON_A_DISK(a_crash_while_settling_loses_nothing),
		ON_A_DISK(an_unreadable_block_is_passed_over_only_in_free_space),
		ON_A_DISK(a_commit_behind_an_unreadable_block_is_found),
		ON_A_DISK(a_newer_anchor_is_not_called_damaged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
