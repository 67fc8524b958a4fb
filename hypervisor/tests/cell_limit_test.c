// SPDX-License-Identifier: GPL-2.0-only
/* The limit on cells, made small: the sanitizers leave no room for the tables of a thousand. */
#include "tests/fake_machine.h"

#undef CLOISTER_MAX_CELLS
#define CLOISTER_MAX_CELLS 4
#include "core/cell.c" // NOLINT(bugprone-suspicious-include)

static void one_cell_too_many_is_refused_until_another_goes(void **state)
{
	hpa_t spare = fake_pool_page();

	(void)state;
	for (unsigned int id = 1; id < CLOISTER_MAX_CELLS; id++)
		assert_int_equal(CALL(CELL_CREATE, fake_pool_page()).value, id);
	REFUSES(LIMIT, CELL_CREATE, spare);
	SUCCEEDS(CELL_DESTROY, 2);
	assert_int_equal(CALL(CELL_CREATE, spare).value, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_cell_too_many_is_refused_until_another_goes),
	};

	fake_boot(IOMMU_VTD);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
