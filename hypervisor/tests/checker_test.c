// SPDX-License-Identifier: GPL-2.0-only
/* Plants one fault after another, and sees the invariant checker name each. */
#include <sys/wait.h>
#include <unistd.h>
#include "tests/checker/checker.h"
#include "tests/fake_machine.h"

#define SLOT	   1
#define ROOTS_PAGE (FAKE_FIRST_PAGE + (FAKE_PAGES - 1) * PAGE_SIZE)

static struct cell *cell, *other;

static void assert_breaks(const char *rule)
{
	assert_string_equal(invariants_check().rule ?: "none", rule);
}

#define PLANT(variable, value, rule)             \
	do {                                     \
		__auto_type before = (variable); \
		(variable) = (value);            \
		assert_breaks(rule);             \
		(variable) = before;             \
		assert_breaks("none");           \
	} while (0)

static hpa_t first_page(const struct cell *owner)
{
	hpa_t page;

	assert_true(paging_translate(&owner->nested, 0, &page));
	return page;
}

static void plant_leaf(struct page_table *table, uint64_t address, enum level level, hpa_t to,
		       enum rights rights, const char *rule)
{
	uint64_t *slot = paging_find(table, address, &level);

	PLANT(*slot, rights ? paging_leaf(table->format, to, rights, level) : 0, rule);
}

TEST(a_sound_machine_passes)
{
	struct cloister_function disk = { FAKE_DISK, SLOT, { CLOISTER_PCI_WINDOW_START }, 0, 0 };
	struct cloister_grant grant = { ROOTS_PAGE, CLOISTER_CONSOLE_ADDRESS, FRAME_SIZE, 0, 0 };

	assert_breaks("none");
	cell = fake_cell(2);
	other = fake_cell(1);
	SUCCEEDS(FUNCTION_DONATE, FAKE_DISK);
	assert_breaks("none");
	SUCCEEDS(CELL_ADD_FUNCTION, cell->id, fake_buffer(&disk, sizeof(disk)));
	SUCCEEDS(CELL_GRANT, cell->id, fake_buffer(&grant, sizeof(grant)));
	SUCCEEDS(SET_BELL, 1, cell->id, other->id, ROOTS_PAGE);
	assert_breaks("none");
}

TEST(a_cpu_with_two_owners_or_none_is_caught)
{
	struct cpu *cpu = cell->first_cpu;

	PLANT(cpus[cpu->apic_id].owner, other, "a CPU is on its owner's list");
	PLANT(cpu->next, other->first_cpu, "a CPU is on its owner's list");
	PLANT(cell->first_cpu, NULL, "a cell's CPUs are counted");
	PLANT(cpu->wanted, true, "a CPU runs only its owner");
	PLANT(machine.cpu_count, FAKE_CPUS + 1, "each CPU has an owner");
}

TEST(a_page_with_two_users_or_none_is_caught)
{
	plant_leaf(&other->nested, 0, LEVEL_PAGE, first_page(cell), RIGHTS_ALL,
		   "a cell uses only pages that it owns");
	plant_leaf(&cell->nested, PAGE_SIZE, LEVEL_PAGE, first_page(cell), RIGHTS_ALL,
		   "a page has one use");
	PLANT(other->table_page_count, 0, "a page's owner uses it");
	PLANT(pool.page_count, 1, "the pool's pages are counted");
	pages_pin(ROOTS_PAGE, 1, 1);
	assert_breaks("each pin is a grant's or a bell's");
	pages_pin(ROOTS_PAGE, 1, -1);
}

TEST(a_nested_table_that_says_more_or_less_is_caught)
{
	const char *too_much = "a cell reaches only what it should";

	plant_leaf(&other->nested, PAGE_SIZE, LEVEL_PAGE, ROOTS_PAGE, RIGHT_READ, too_much);
	plant_leaf(&cell->nested, CLOISTER_CONSOLE_ADDRESS, LEVEL_FRAME, ROOTS_PAGE, RIGHTS_DATA,
		   too_much);
	plant_leaf(&cell->nested, CLOISTER_PCI_WINDOW_START + FAKE_TABLE_OFFSET, LEVEL_FRAME,
		   fake_bar(FAKE_DISK) + FAKE_TABLE_OFFSET, RIGHTS_DATA, too_much);
	plant_leaf(&cell->nested, CLOISTER_CONSOLE_ADDRESS, LEVEL_FRAME, 0, 0,
		   "a cell's grants and BARs are mapped");
	plant_leaf(&root_cell.nested, first_page(cell), LEVEL_PAGE, first_page(cell), RIGHT_READ,
		   "root sees only what it owns");
	plant_leaf(&root_cell.nested, fake_bar(FAKE_DISK), LEVEL_FRAME, fake_bar(FAKE_DISK),
		   RIGHT_READ, "root sees only what it owns");
	plant_leaf(&root_cell.nested, ROOTS_PAGE, LEVEL_PAGE, first_page(cell), RIGHTS_ALL,
		   "root's addresses are the machine's");
	root_set_view((struct range){ ROOTS_PAGE, ROOTS_PAGE + PAGE_SIZE }, VIEW_HIDDEN);
	assert_breaks("root sees all that it owns");
	root_set_view((struct range){ ROOTS_PAGE, ROOTS_PAGE + PAGE_SIZE }, VIEW_OPEN);
}

TEST(an_iommu_table_that_says_more_or_less_is_caught)
{
	plant_leaf(&cell->dma[SLOT], 0, LEVEL_PAGE, first_page(other), RIGHTS_DATA,
		   "a cell's function reaches only what it should");
	plant_leaf(&cell->dma[SLOT], 0, LEVEL_PAGE, 0, 0, "all of a cell's memory is mapped");
	plant_leaf(root_cell.dma, first_page(cell), LEVEL_PAGE, first_page(cell), RIGHTS_DATA,
		   "root's devices reach only what root does");
	plant_leaf(root_cell.dma, ROOTS_PAGE, LEVEL_PAGE, 0, 0,
		   "root's devices reach all that root does");
}

TEST(a_function_that_serves_another_is_caught)
{
	struct function *disk = cell->functions[SLOT];

	PLANT(other->functions[SLOT], disk, "a cell uses only functions that it owns");
	iommu->route(&disk->interrupts, 0, (struct route){ .valid = true, .apic_id = 0 });
	assert_breaks("a function interrupts only its owner");
	iommu->attach(FAKE_DISK, ROOT_DOMAIN, root_cell.dma);
	assert_breaks("a function is in its owner's domain");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sound_machine_passes),
		cmocka_unit_test(a_cpu_with_two_owners_or_none_is_caught),
		cmocka_unit_test(a_page_with_two_users_or_none_is_caught),
		cmocka_unit_test(a_nested_table_that_says_more_or_less_is_caught),
		cmocka_unit_test(an_iommu_table_that_says_more_or_less_is_caught),
		cmocka_unit_test(a_function_that_serves_another_is_caught),
	};
	pid_t child = fork();
	int failures, status = 0;

	fake_boot(child ? IOMMU_VTD : IOMMU_AMDVI);
	if (child)
		waitpid(child, &status, 0);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	return failures || status;
}
