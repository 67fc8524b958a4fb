// SPDX-License-Identifier: GPL-2.0-only
/* Areas, logs and queues on the simulated disk: their limits, damage and disk errors. */
#include <stdlib.h>

#include "fixture.h"

static uint32_t crc_by_bits(const uint8_t *bytes, size_t size)
{
	uint32_t sum = CRC_START;

	for (size_t bit = 0; bit < 8 * size; bit++)
		sum = sum >> 1 ^ ((sum ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
	return sum;
}

TEST(the_checksum_is_crc32c_at_every_size)
{
	uint8_t bytes[1100];

	assert_int_equal(~crc_add(CRC_START, "123456789", 9), 0xe3069283);
	for (size_t size = 0; size < sizeof(bytes); size++) {
		bytes[size] = size * 131 >> 2;
		assert_int_equal(crc_add(CRC_START, bytes, size), crc_by_bits(bytes, size));
	}
}

TEST(only_a_blank_area_is_formatted)
{
	const size_t places[] = { 0, 510, LAST_LABEL + 8, LOGS_START, AREA_SIZE - 1 };
	uint8_t *bytes = caladan_simulator_bytes(disk);

	assert_int_equal(open_area(0), -ENOENT);
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		bytes[places[i]] = 0x55;
		assert_int_equal(open_area(CALADAN_CREATE), -EMEDIUMTYPE);
		assert_int_equal(bytes[places[i]], 0x55);
		bytes[places[i]] = 0;
	}
	memset(bytes, UINT8_MAX, AREA_SIZE);
	open_both();
}

static void change_labels(void (*change)(struct label *label))
{
	struct label *labels = (struct label *)caladan_simulator_bytes(disk);

	change(labels);
	labels->header.checksum = ~crc_add(CRC_START, &labels->header.version,
					   LABEL_SIZE - offsetof(struct twin_header, version));
	labels[LAST_LABEL / LABEL_SIZE] = labels[0];
}

static void raise_version(struct label *label)
{
	label->header.version++;
}

static void stretch_extent(struct label *label)
{
	label->header.version = FORMAT_VERSION;
	label->extents[0].size = -CALADAN_BLOCK;
}

TEST(a_newer_or_senseless_label_is_refused)
{
	open_both();
	close_area();
	change_labels(raise_version);
	assert_int_equal(open_area(CALADAN_CREATE), -EPROTONOSUPPORT);
	change_labels(stretch_extent);
	assert_int_equal(open_area(CALADAN_CREATE), -EUCLEAN);
}

TEST(one_copy_of_a_label_or_an_anchor_may_be_lost_but_not_both)
{
	const size_t copies[] = { 0, LAST_LABEL, LOGS_START, LAST_ANCHOR };
	uint8_t *bytes = caladan_simulator_bytes(disk);

	for (uint32_t i = 0; i < 4; i++) {
		open_both();
		assert_int_equal(status_of(journal).lost_copy, i > 0);
		commit_each(i, i + 1);
		crash();
		bytes[copies[i] + 30] ^= 1;
	}
	open_both();
	expect_log(0, 4, 0);
	close_area();

	bytes[copies[2] + 30] ^= 1;
	bytes[copies[3] + 30] ^= 1;
	assert_ok(open_area(CALADAN_CREATE));
	assert_int_equal(open_log("journal", 0, &journal), -EUCLEAN);
	close_area();
	bytes[copies[0] + 30] ^= 1;
	bytes[copies[1] + 30] ^= 1;
	assert_int_equal(open_area(CALADAN_CREATE), -EUCLEAN);
}

TEST(logs_have_names_and_their_space_is_reused)
{
	struct caladan_listing listing;
	struct caladan_log *other;

	assert_ok(open_area(CALADAN_CREATE));
	assert_int_equal(caladan_log_open(area, "journal", NULL, &journal), -ENOENT);
	assert_int_equal(open_log("a/b", 0, &other), -EINVAL);
	assert_int_equal(open_log("large", UINT64_MAX, &other), -ENOSPC);
	assert_ok(open_log("journal", 100000, &journal));
	assert_int_equal(open_log("journal", 0, &other), -EBUSY);
	assert_ok(open_log("rest", 0, &other));
	assert_int_equal(open_log("more", 0, &other), -ENOSPC);
	commit_each(0, 3);
	assert_int_equal(caladan_log_remove(area, "journal"), -EBUSY);
	assert_ok(caladan_log_close(journal));
	assert_ok(caladan_log_remove(area, "journal"));
	assert_ok(open_log("new", 0, &journal));
	crash();

	assert_ok(open_area(CALADAN_READ_ONLY));
	assert_true(caladan_list(area, 0, &listing));
	assert_string_equal(listing.name, "new");
	assert_false(caladan_list(area, 2, &listing));
	assert_ok(open_log("new", 0, &journal));
	expect_log(0, 0, 0);
	assert_int_equal(append(0, 0), -EROFS);
}

TEST(appends_between_polls_share_a_commit)
{
	uint32_t count = 0;
	void *entry;

	open_both();
	while (!append(count, 0))
		count++;
	assert_int_equal(append(count, 0), -EAGAIN);
	assert_int_equal(callbacks, 0);
	assert_ok(caladan_sync(journal));
	assert_int_equal(callbacks, count);
	assert_int_equal(status_of(journal).commits, 1);
	expect_log(0, count, 0);

	assert_ok(caladan_entry_create(journal, status_of(journal).max_entry, 0, &entry));
	assert_int_equal(caladan_entry_create(journal, status_of(journal).max_entry + 1, 0, &entry),
			 -EMSGSIZE);
	assert_int_equal(caladan_entry_create(journal, SIZE_MAX, 0, &entry), -EMSGSIZE);
}

TEST(a_full_log_can_be_compacted_for_ever)
{
	struct caladan_entry entry;
	uint32_t count = 0;

	open_both();
	caladan_set_reserve(journal, 2 * CALADAN_BLOCK);
	for (; !append(count, 0); count++)
		assert_ok(caladan_sync(journal));
	assert_int_equal(append(count, 0), -ENOSPC);
	assert_int_equal(status_of(journal).free, 2 * CALADAN_BLOCK);

	for (uint32_t i = 0; i < 3 * count; i++) {
		assert_int_equal(caladan_pop(journal, 0, &entry, NULL, NULL), 1);
		assert_ok(append(*(const uint32_t *)entry.data, CALADAN_USE_RESERVE));
		assert_ok(caladan_sync(journal));
	}
	crash();
	open_both();
	expect_log(0, count, 0);
}

TEST(a_pop_lasts_once_its_callback_has_run)
{
	struct caladan_entry entry;
	int result;

	open_both();
	for (uint32_t i = 0; i < 3; i++)
		assert_ok(append(i, 0));
	assert_int_equal(caladan_pop(journal, 0, &entry, NULL, NULL), 0);
	assert_ok(caladan_sync(journal));
	while ((result = caladan_pop(journal, CALADAN_NO_WAIT, &entry, count_callback, NULL)) ==
	       -EAGAIN)
		caladan_poll(area);
	assert_int_equal(result, 1);
	while (callbacks < 4)
		caladan_poll(area);
	assert_int_equal(caladan_pop(journal, 0, &entry, NULL, NULL), 1);
	crash();
	open_both();
	expect_log(1, 3, 0);
}

TEST(the_end_is_dropped_in_whole_commits_and_at_one_moment)
{
	int error = -EIO;

	for (uint64_t steps = 1; error; steps++) {
		uint64_t inside_first;

		memset(caladan_simulator_bytes(disk), 0, AREA_SIZE);
		open_both();
		assert_ok(append(0, 0));
		inside_first = caladan_tail(journal);
		commit_each(1, 5);
		caladan_simulator_cut_after(disk, steps);
		error = caladan_drop_from(journal, inside_first);
		crash();
		open_both();
		expect_log(0, error && caladan_tail(journal) > CALADAN_BLOCK ? 5 : 2, 0);
		commit_each(9, 10);
		assert_ok(caladan_drop_from(journal, CALADAN_BLOCK + sizeof(struct begin_record)));
		commit_each(2, 3);
		crash();
		open_both();
		expect_log(0, 3, 0);
		close_area();
	}
}

TEST(a_trim_overtakes_a_reader)
{
	struct caladan_reader *reader;

	open_both();
	commit_each(0, 3);
	assert_ok(caladan_reader_open(journal, 0, &reader));
	assert_int_equal(caladan_trim(journal, caladan_tail(journal) + 8, NULL, NULL), -EINVAL);
	assert_ok(caladan_trim(journal, caladan_tail(journal), NULL, NULL));
	expect_entries(reader, 0, 0, -ESTALE);
	expect_entries(reader, 0, 0, -ESTALE);
	caladan_reader_close(reader);
}

TEST(any_flipped_bit_before_the_last_commit_is_reported)
{
	const size_t size = COMMIT_FRAME + CALADAN_ENTRY_SPACE(1000);
	uint8_t *commit = caladan_simulator_bytes(disk) + RING_START + CALADAN_BLOCK;
	struct caladan_reader *reader;

	open_both();
	commit_each(0, 3);
	crash();
	for (size_t at = 0; at < size; at += at < 64 || at > size - 64 ? 1 : 16) {
		commit[at] ^= 1 << at % 8;
		assert_ok(open_area(CALADAN_READ_ONLY));
		assert_ok(open_log("journal", 0, &journal));
		assert_ok(caladan_reader_open(journal, 0, &reader));
		expect_entries(reader, 0, at < size - sizeof(struct end_record) ? 1 : 2, -EUCLEAN);
		assert_ok(caladan_reader_skip_damage(reader));
		expect_entries(reader, 2, 3, 0);
		caladan_reader_close(reader);
		close_area();
		commit[at] ^= 1 << at % 8;
	}
}

TEST(a_long_wiped_stretch_is_reported_at_every_opening)
{
	open_both();
	commit_each(0, 200);
	crash();
	memset(caladan_simulator_bytes(disk) + RING_START + 5 * CALADAN_BLOCK, 0,
	       194 * CALADAN_BLOCK);
	for (int i = 0; i < 2; i++) {
		open_both();
		expect_log(0, 5, -EUCLEAN);
		assert_int_equal(status_of(journal).tail, 200 * CALADAN_BLOCK);
		close_area();
	}
}

TEST(the_last_commit_passes_for_torn_only_after_a_crash)
{
	uint8_t *byte = caladan_simulator_bytes(disk) + RING_START + CALADAN_BLOCK + 100;

	open_both();
	commit_each(0, 2);
	crash();
	*byte ^= 1;
	open_both();
	assert_true(status_of(journal).torn);
	expect_log(0, 1, 0);
	commit_each(1, 2);
	close_area();
	*byte ^= 1;
	open_both();
	expect_log(0, 1, -EUCLEAN);
}

/* Each record of the mixture is right by itself. */
TEST(a_torn_commit_is_not_completed_by_an_earlier_one_in_its_place)
{
	uint8_t *ring = caladan_simulator_bytes(disk) + RING_START, earlier[CALADAN_BLOCK];

	open_both();
	commit_each(7, 8);
	crash();
	memcpy(earlier, ring, sizeof(earlier));
	memset(ring, 0, sizeof(struct begin_record));
	open_both();
	commit_each(0, 1);
	crash();
	memcpy(ring + sizeof(struct begin_record), earlier + sizeof(struct begin_record),
	       sizeof(earlier) - sizeof(struct begin_record));
	open_both();
	expect_log(0, 0, 0);
}

TEST(a_commit_that_was_disowned_stays_so)
{
	uint8_t *byte = caladan_simulator_bytes(disk) + RING_START + 100;

	open_both();
	commit_each(0, 1);
	crash();
	*byte ^= 1;
	open_both();
	crash();
	*byte ^= 1;
	open_both();
	expect_log(0, 0, 0);
}

TEST(either_anchor_finds_what_follows_a_huge_commit)
{
	const struct caladan_options options = { .flags = CALADAN_CREATE };
	const size_t anchors[] = { LOGS_START, LAST_ANCHOR };
	uint8_t *bytes = caladan_simulator_bytes(disk);

	for (int i = 0; i < 12; i++) {
		uint32_t count = 0;

		memset(bytes, 0, AREA_SIZE);
		assert_ok(open_area(CALADAN_CREATE));
		assert_ok(caladan_log_open(area, "journal", &options, &journal));
		while (caladan_tail(journal) < 2 * AREA_SIZE / 3)
			assert_ok(append(count++, 0));
		caladan_poll(area);
		assert_ok(append(count++, 0));
		for (callbacks = 0; callbacks < (int)count;)
			caladan_poll(area);
		crash();
		bytes[anchors[i % 2]] ^= 1;
		open_both();
		expect_log(0, count, 0);
		close_area();
	}
}

TEST(opening_survives_any_two_crashes_in_a_row)
{
	const unsigned int steps = 32; /* of an opening */

	open_both();
	commit_each(0, 1);
	crash();
	for (unsigned int i = 0; i < 2 * steps * steps; i++) {
		const uint64_t cuts[] = { 1 + i % steps, 1 + i / steps % steps };

		for (int life = 0; life < 2; life++) {
			struct caladan_device *device = caladan_simulator_device(disk);

			if (!life && i < steps * steps)
				caladan_simulator_kill_after(disk, cuts[life]);
			else
				caladan_simulator_cut_after(disk, cuts[life]);
			if (!caladan_open_device(device, 0, &area)) {
				open_log("journal", 0, &journal);
				if (!caladan_simulator_is_cut(disk))
					caladan_simulator_kill_after(disk, 0);
				close_area();
			}
		}
		open_both();
		expect_log(0, 1, 0);
		close_area();
	}
}

TEST(a_failed_write_or_flush_fails_every_waiter_and_then_the_log)
{
	for (int good_requests = 0; good_requests < 2; good_requests++) {
		open_both();
		callbacks = 0;
		caladan_simulator_fail_after(disk, good_requests);
		assert_ok(append(0, 0));
		caladan_poll(area);
		assert_ok(append(1, 0));
		assert_ok(caladan_trim(journal, caladan_tail(journal), count_callback, NULL));
		assert_int_equal(caladan_sync(journal), -EIO);
		assert_int_equal(callbacks, 3);
		assert_int_equal(last_error, -EIO);
		assert_int_equal(append(2, CALADAN_USE_RESERVE), -EIO);
		assert_non_null(strstr(caladan_error(), "the disk failed"));
		close_area();
	}
}

TEST(a_failed_read_is_tried_again)
{
	open_both();
	commit_each(0, 3);
	caladan_simulator_fail_after(disk, 0);
	expect_log(0, 3, 0);
	caladan_simulator_cut_after(disk, 0);
	expect_log(0, 0, -EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_DISK(the_checksum_is_crc32c_at_every_size),
		ON_A_DISK(only_a_blank_area_is_formatted),
		ON_A_DISK(a_newer_or_senseless_label_is_refused),
		ON_A_DISK(one_copy_of_a_label_or_an_anchor_may_be_lost_but_not_both),
		ON_A_DISK(logs_have_names_and_their_space_is_reused),
		ON_A_DISK(appends_between_polls_share_a_commit),
		ON_A_DISK(a_full_log_can_be_compacted_for_ever),
		ON_A_DISK(a_pop_lasts_once_its_callback_has_run),
		ON_A_DISK(the_end_is_dropped_in_whole_commits_and_at_one_moment),
		ON_A_DISK(a_trim_overtakes_a_reader),
		ON_A_DISK(any_flipped_bit_before_the_last_commit_is_reported),
		ON_A_DISK(a_long_wiped_stretch_is_reported_at_every_opening),
		ON_A_DISK(the_last_commit_passes_for_torn_only_after_a_crash),
		ON_A_DISK(a_torn_commit_is_not_completed_by_an_earlier_one_in_its_place),
		ON_A_DISK(a_commit_that_was_disowned_stays_so),
		ON_A_DISK(either_anchor_finds_what_follows_a_huge_commit),
		ON_A_DISK(opening_survives_any_two_crashes_in_a_row),
		ON_A_DISK(a_failed_write_or_flush_fails_every_waiter_and_then_the_log),
		ON_A_DISK(a_failed_read_is_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
