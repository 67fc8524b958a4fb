// SPDX-License-Identifier: GPL-2.0-only
/* What no emulator here has: cache and bandwidth shares, machine checks and microcode updates. */
#include "tests/fake_machine.h"
#include "x86/microcode.h"
#include "x86/x86.h"

#define CELLS	    3
#define WAYS	    11
#define ALL_WAYS    (BIT(WAYS) - 1)
#define DEVICE_WAYS MASK(10, 8)
#define WHOLE	    100

static struct cell *cells[CELLS];

static struct wish {
	uint64_t ways, bandwidth;
} granted[CELLS];

static void assert_adjacent(uint64_t ways)
{
	assert_true(ways && ways <= ALL_WAYS);
	assert_int_equal((ways + (ways & -ways)) & ways, 0);
}

static void assert_kept_out(unsigned int index, const struct wish *own)
{
	uint64_t others = 0;

	assert_adjacent(fake_classes[index][0]);
	for (unsigned int i = 0; i < CELLS; i++) {
		if (&granted[i] == own)
			continue;
		others += granted[i].bandwidth;
		if (granted[i].ways)
			assert_int_equal(fake_classes[index][0] & fake_classes[cells[i]->share][0],
					 0);
	}
	assert_int_equal(fake_classes[index][1], others ? WHOLE - others : 0);
	assert_true(others <= WHOLE - WHOLE / 10);
}

static void assert_shares_hold(void)
{
	assert_kept_out(0, NULL);
	assert_int_equal(fake_classes[0][0] & DEVICE_WAYS, DEVICE_WAYS);
	for (unsigned int i = 0; i < CELLS; i++) {
		assert_int_equal(cells[i]->share != 0, granted[i].ways || granted[i].bandwidth);
		if (cells[i]->share)
			assert_kept_out(cells[i]->share, &granted[i]);
		if (granted[i].ways)
			assert_int_equal(__builtin_popcountll(fake_classes[cells[i]->share][0]),
					 granted[i].ways);
	}
}

TEST(a_processor_that_cannot_share_refuses)
{
	REFUSES(NO_WAYS, CELL_RESERVE, cells[0]->id, 1, 0, 0);
	REFUSES(ARGUMENT, CELL_RESERVE, cells[0]->id, 0, 20, WHOLE);
}

TEST(reserved_shares_are_nobody_elses)
{
	unsigned int outcomes[CLOISTER_ERROR_NO_BANDWIDTH + 1] = { 0 };

	/* One class too few for all the cells. */
	shareable =
		(struct shareable){ CELLS, WAYS, DEVICE_WAYS, CLOISTER_BANDWIDTH_PERCENT, WHOLE };
	SUCCEEDS(CELL_RESERVE, cells[0]->id, 0, 0, 0);
	for (unsigned int step = 0; step < 20000; step++) {
		unsigned int which = random_below(CELLS);
		struct wish wish = { random_below(7), random_below(2) * random_below(70) };
		result_t result = RESULT_OK;

		if (random_below(3)) {
			result = CALL(CELL_RESERVE, cells[which]->id, wish.ways, wish.bandwidth,
				      WHOLE);
		} else {
			share_release(cells[which]);
			wish = (struct wish){ 0 };
		}
		if (!result.error)
			granted[which] = wish;
		outcomes[result.error]++;
		assert_shares_hold();
	}
	assert_true(outcomes[CLOISTER_ERROR_NO_WAYS] && outcomes[CLOISTER_ERROR_NO_BANDWIDTH] &&
		    outcomes[CLOISTER_ERROR_LIMIT] && outcomes[CLOISTER_ERROR_CELL_STATE]);
}

TEST(root_cannot_undo_a_share_and_gets_it_back_with_the_cell)
{
	for (unsigned int i = 0; i < CELLS; i++)
		share_release(cells[i]);
	SUCCEEDS(CELL_RESERVE, cells[0]->id, 3, 25, 50);
	REFUSES(CELL_STATE, CELL_RESERVE, cells[0]->id, 0, 0, 0);
	REFUSES(ARGUMENT, CELL_RESERVE, cells[1]->id, 0, 1, WHOLE);
	REFUSES(NO_WAYS, CELL_RESERVE, cells[1]->id, UINT64_MAX, 0, 0);
	REFUSES(NO_BANDWIDTH, CELL_RESERVE, cells[1]->id, 0, UINT64_MAX, 50);
	SUCCEEDS(CELL_REMOVE_CPU, cells[0]->id, cells[0]->first_cpu->apic_id);
	SUCCEEDS(CELL_DESTROY, cells[0]->id);
	assert_int_equal(fake_classes[0][0], ALL_WAYS);
	assert_int_equal(fake_classes[0][1], 0);
}

static bool survives(uint64_t mcg_status, uint64_t last_banks_status, uint64_t expected_error)
{
	uint64_t error = 0;
	bool goes_on;

	fake_msrs[0x179] = 4;
	fake_msrs[0x17a] = mcg_status;
	fake_msrs[0x40d] = last_banks_status;
	goes_on = machine_check_end(&error, NULL);
	assert_int_equal(fake_msrs[0x17a], 0);
	assert_int_equal(error, expected_error);
	return goes_on;
}

TEST(only_its_own_error_stops_a_cpu)
{
	const uint64_t corrected = 0x9000000000000000, found_by_scrub = 0xbd000000000000c0;
	const uint64_t consumed = 0xbd80000000000134, context_corrupt = 0xb200000000000000;

	assert_true(survives(5, 0, 0));
	assert_true(survives(5, corrected, 0));
	assert_true(survives(5, found_by_scrub, 0));
	assert_true(survives(0, consumed, 0));
	assert_false(survives(7, consumed, consumed));
	assert_false(survives(5, context_corrupt, context_corrupt));
	assert_false(survives(4, 0, 0));
}

TEST(roots_machine_check_stays_in_progress_for_its_handler)
{
	uint64_t error = 0;
	bool due = false;

	fake_msrs[0x40d] = fake_msrs[0x17a] = 0;
	assert_true(machine_check_end(&error, &due)); /* a mere interrupt with that vector */
	assert_false(due);
	fake_msrs[0x17a] = 5;
	assert_true(machine_check_end(&error, &due));
	assert_true(due);
	assert_int_equal(fake_msrs[0x17a], 5);
}

TEST(only_a_newer_update_for_this_kind_of_cpu_is_loaded)
{
	const struct microcode intel = { 1, 0xf4, .total_size = 4096 },
			       amd = { 0x08162023, .revision = 0x0830107b };

	assert_true(microcode_applies(&intel, 4096, true, 0xf0));
	assert_false(microcode_applies(&intel, 4096, true, 0xf4));
	assert_false(microcode_applies(&intel, 2048, true, 0xf0));
	assert_false(microcode_applies(&intel, 4096, false, 0xf0));
	assert_true(microcode_applies(&amd, 3200, false, 0x08301055));
	assert_false(microcode_applies(&amd, 3200, false, 0x0830107c));
	assert_false(microcode_applies(&amd, 3200, false, 0x08001250));
	assert_false(microcode_applies(&amd, 3200, true, 0x08301055));
	assert_false(microcode_applies(&amd, 0, false, 0x08301055));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_processor_that_cannot_share_refuses),
		cmocka_unit_test(reserved_shares_are_nobody_elses),
		cmocka_unit_test(root_cannot_undo_a_share_and_gets_it_back_with_the_cell),
		cmocka_unit_test(only_its_own_error_stops_a_cpu),
		cmocka_unit_test(roots_machine_check_stays_in_progress_for_its_handler),
		cmocka_unit_test(only_a_newer_update_for_this_kind_of_cpu_is_loaded),
	};

	fake_boot(IOMMU_VTD);
	for (unsigned int i = 0; i < CELLS; i++)
		cells[i] = fake_cell(0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
