// SPDX-License-Identifier: GPL-2.0-only
/* Bells between cells, and memory that comes and goes while a cell runs. The tests run in order. */
#include "pci/pci.h"
#include "tests/fake_machine.h"

#define BELL	   7
#define PIN	   17
#define SLOT	   1
#define WORD	   (FAKE_FIRST_PAGE + (FAKE_PAGES - 1) * PAGE_SIZE)
#define SPARE_PAGE (WORD - PAGE_SIZE)

static struct cell *cell, *peer, *stranger;
static uint32_t *const word = (uint32_t *)WORD;

static unsigned int interrupts_from(const struct cell *ringer, bool from_user)
{
	unsigned int before = fake_interrupts.count;

	for (unsigned int i = 0; i < 100; i++)
		bell_ring(ringer, BELL, from_user);
	return fake_interrupts.count - before;
}

TEST(a_bell_sounds_once_each_time_that_it_is_armed)
{
	SUCCEEDS(SET_BELL, BELL, cell->id, peer->id, WORD);
	assert_int_equal(interrupts_from(cell, false), 0);
	*word = CLOISTER_BELL_ARMED | PIN;
	assert_int_equal(interrupts_from(cell, false), 1);
	assert_ptr_equal(fake_interrupts.cell, peer);
	assert_int_equal(fake_interrupts.where, PIN);
	assert_int_equal(*word, 0);
}

TEST(only_its_ringer_can_ring_it)
{
	*word = CLOISTER_BELL_ARMED | PIN;
	assert_int_equal(interrupts_from(stranger, false) + interrupts_from(peer, false), 0);
	assert_int_equal(interrupts_from(&root_cell, true) + interrupts_from(cell, true), 0);
	assert_int_equal(bell_ring(cell, BELL + CLOISTER_MAX_BELLS, false).error,
			 CLOISTER_ERROR_ARGUMENT);
	SUCCEEDS(SET_BELL, BELL, cell->id, peer->id, WORD + CLOISTER_BELL_USER);
	assert_int_equal(interrupts_from(cell, true), 1);
}

TEST(its_word_is_roots_and_stays_so)
{
	const hpa_t page = WORD,
		    bad[] = { FAKE_RAM, FAKE_FIRST_PAGE + PAGE_SIZE, FAKE_IOMMU, WORD + 2 };

	for (size_t i = 0; i < COUNT(bad); i++)
		REFUSES(BUFFER, SET_BELL, BELL, cell->id, peer->id, bad[i]);
	REFUSES(NO_CELL, SET_BELL, BELL, cell->id, CLOISTER_MAX_CELLS - 1, WORD);
	REFUSES(LIMIT, SET_BELL, CLOISTER_MAX_BELLS, cell->id, peer->id, WORD);
	REFUSES(PAGE_BUSY, PAGES_DONATE, fake_buffer(&page, sizeof(page)), 1);
}

TEST(a_cell_outlives_its_bells)
{
	SUCCEEDS(CELL_REMOVE_CPU, peer->id, peer->first_cpu->apic_id);
	REFUSES(CELL_STATE, CELL_DESTROY, peer->id);
	SUCCEEDS(SET_BELL, BELL, 0, 0, 0);
	SUCCEEDS(CELL_DESTROY, peer->id);
	*word = CLOISTER_BELL_ARMED | PIN;
	assert_int_equal(interrupts_from(cell, false), 0);
}

static enum rights dma_rights(uint64_t page)
{
	hpa_t to;

	return fake_dma(FAKE_DISK, page * PAGE_SIZE, &to);
}

static void grow(void)
{
	const hpa_t page = SPARE_PAGE;

	SUCCEEDS(PAGE_SCRUB, page);
	SUCCEEDS(CELL_ADD_MEMORY, cell->id, fake_buffer(&page, sizeof(page)), 1);
}

TEST(a_running_cells_function_reaches_its_new_memory)
{
	struct cloister_function disk = { FAKE_DISK, SLOT, { CLOISTER_PCI_WINDOW_START }, 0, 0 };
	const hpa_t page = SPARE_PAGE;

	SUCCEEDS(FUNCTION_DONATE, FAKE_DISK);
	SUCCEEDS(CELL_ADD_FUNCTION, cell->id, fake_buffer(&disk, sizeof(disk)));
	SUCCEEDS(CELL_START, cell->id, cell->first_cpu->apic_id, FAKE_BUFFER);
	SUCCEEDS(PAGES_DONATE, fake_buffer(&page, sizeof(page)), 1);
	assert_int_equal(dma_rights(2), 0);
	grow();
	assert_int_equal(dma_rights(2), RIGHTS_DATA);
}

static void release(uint64_t pages)
{
	struct cpu self = { .cell = cell };

	assert_int_equal(handover_serve(&self, CLOISTER_CALL_RELEASE_MEMORY, &pages).error,
			 CLOISTER_OK);
}

TEST(root_takes_only_what_a_running_cell_has_released)
{
	hpa_t to;

	REFUSES(CELL_STATE, CELL_REMOVE_MEMORY, cell->id, 1);
	release(2);
	REFUSES(CELL_STATE, CELL_REMOVE_MEMORY, cell->id, 2);
	SUCCEEDS(CELL_REMOVE_MEMORY, cell->id, 1);
	assert_int_equal(paging_translate(&cell->nested, 2 * PAGE_SIZE, &to), 0);
	assert_int_equal(dma_rights(2), 0);
	assert_int_equal(dma_rights(1), RIGHTS_DATA);
	release(3);
	assert_int_equal(function_set_window(cell, SLOT, 2 * PAGE_SIZE, PAGE_SIZE, true).error,
			 CLOISTER_ERROR_ADDRESS);
}

TEST(a_release_that_root_has_not_acted_on_can_be_withdrawn)
{
	release(1);
	release(2);
	REFUSES(CELL_STATE, CELL_REMOVE_MEMORY, cell->id, 1);
	assert_int_equal(function_set_window(cell, SLOT, PAGE_SIZE, PAGE_SIZE, true).error,
			 CLOISTER_OK);
}

TEST(new_memory_is_closed_to_a_function_with_windows_and_is_not_released)
{
	assert_int_equal(function_set_window(cell, SLOT, 0, PAGE_SIZE, false).error, CLOISTER_OK);
	grow();
	assert_int_equal(dma_rights(2), 0);
	REFUSES(CELL_STATE, CELL_REMOVE_MEMORY, cell->id, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bell_sounds_once_each_time_that_it_is_armed),
		cmocka_unit_test(only_its_ringer_can_ring_it),
		cmocka_unit_test(its_word_is_roots_and_stays_so),
		cmocka_unit_test(a_cell_outlives_its_bells),
		cmocka_unit_test(a_running_cells_function_reaches_its_new_memory),
		cmocka_unit_test(root_takes_only_what_a_running_cell_has_released),
		cmocka_unit_test(a_release_that_root_has_not_acted_on_can_be_withdrawn),
		cmocka_unit_test(
			new_memory_is_closed_to_a_function_with_windows_and_is_not_released),
	};

	fake_boot(IOMMU_VTD);
	cell = fake_cell(2);
	peer = fake_cell(0);
	stranger = fake_cell(0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
