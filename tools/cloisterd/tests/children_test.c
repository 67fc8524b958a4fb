// SPDX-License-Identifier: GPL-2.0-only
/* Ways in which a family once got more than root gave it. fake_driver.c asserts that it does not.
 */
#include <errno.h>

#include "fake_driver.h"
#include "../../tests/small_images.h"
#include "resize.h"

#define REPEATS	    8
#define MOST_FAULTS 80 /* more than the requests of one repayment */

static struct parent parent;
static struct ledger ledger;
static struct error error;

static void begin(unsigned int shape)
{
	memset(&parent, 0, sizeof(parent));
	ledger = (struct ledger){ 0 };
	driver_begin(shape);
	assert_true(parent_open(&parent, PARENT_NAME, &ledger, &error));
}

static int end(void **state)
{
	(void)state;
	nursery_end(&parent.nursery);
	control_close(&parent.control);
	control_close(&parent.news);
	driver_end();
	return 0;
}

static bool run_image(const void *image, size_t size, uint32_t cpu_count)
{
	const struct cloister_requests_run_request request = {
		.child = { "db", 8 * MIB, .cpu_count = cpu_count, .children = 1 }
	};

	assert_int_equal(nursery_begin(&parent.nursery), 0);
	assert_int_equal(child_upload(&parent, CLOISTER_CHILD_IMAGE, image, size), 0);
	return child_run(&parent, &request, &error);
}

static struct fake_cell *run_child(uint32_t cpu_count)
{
	const struct small_elf elf = elf_at(MIB);

	assert_true(run_image(&elf, sizeof(elf), cpu_count));
	return driver_child("db");
}

static void assert_parent_is_repaid(void)
{
	driver.now_ns += 2 * NS_PER_SECOND;
	assert_int_equal(parent_attend(&parent), -1);
	assert_int_equal(driver_cpus_of(driver.parent), PARENT_CPUS);
	assert_int_equal(driver.parent->memory, PARENT_MEMORY);
}

static void a_parent_gains_nothing_by_claiming_large_blocks(void **state)
{
	(void)state;
	begin(0);
	driver.block_size = LARGEST_LINUX_BLOCK;
	driver_destroy(run_child(1));
	assert_parent_is_repaid();
}

static void one_thread_does_not_buy_a_core_of_two(void **state)
{
	struct fake_cell *child;

	(void)state;
	begin(SHAPE_HYBRID);
	child = run_child(1);
	assert_int_equal(driver_cpus_of(child), 1);
	driver_destroy(child);
	assert_parent_is_repaid();
}

/* Taking both single threads first would leave no way to make three. */
static void cores_are_found_that_add_up(void **state)
{
	const struct topology hybrid = { driver.cpus, .count = 10 };
	struct cpu_set chosen;

	(void)state;
	begin(SHAPE_HYBRID);
	assert_true(topology_choose(&hybrid, 3, EXACT_CORES, &chosen, &error));
	assert_string_equal(cpu_set_describe(&chosen).text, "6-7,9");
}

static void an_image_cannot_make_root_keep_it_many_times(void **state)
{
	static union {
		struct {
			struct small_elf elf;
			Elf32_Phdr segments[REPEATS];
		};
		uint8_t bytes[MIB];
	} image;

	(void)state;
	begin(SHAPE_CORE);
	image.elf = elf_at(MIB);
	image.elf.header.e_phoff = sizeof(image.elf);
	image.elf.load.p_filesz = sizeof(image);
	for (size_t i = 0; i < REPEATS; i++)
		image.segments[i] = i ? image.elf.load : image.elf.notes;
	image.elf.header.e_phnum = REPEATS;
	assert_false(run_image(&image, sizeof(image), 1));
	assert_non_null(strstr(error.text, "more than was sent"));
	image.elf.header.e_phnum = 2;
	assert_true(run_image(&image, sizeof(image), 1));
}

static void no_failed_request_repays_what_a_cell_still_has(void **state)
{
	for (unsigned int fault = 0; fault < 2 * MOST_FAULTS; fault++) {
		struct fake_cell *child;

		begin(SHAPE_CORE);
		child = run_child(1);
		driver_add_grandchild(child);
		if (fault % 2)
			driver_destroy(child);
		driver.until_fault = 1 + fault / 2;
		parent_attend(&parent);
		assert_true(driver.until_fault || fault / 2 + 1 < MOST_FAULTS);
		end(state);
	}
}

static void what_root_took_meanwhile_is_no_loan(void **state)
{
	const struct resources asked = { .memory = 8 * MIB };
	const uint64_t taken = 128 * MIB;

	for (unsigned int fault = 1; fault < MOST_FAULTS; fault++) {
		begin(SHAPE_CORE);
		driver.until_fault = fault;
		loans_settle(&parent, asked, &error);
		driver.until_fault = 0;
		driver.parent->memory -= taken;
		assert_true(loans_settle(&parent, (struct resources){ 0 }, &error));
		assert_in_range(driver.parent->memory, PARENT_MEMORY - taken,
				PARENT_MEMORY - taken + asked.memory);
		end(state);
	}
}

static void uploads_end_at_their_limit(void **state)
{
	(void)state;
	begin(0);
	assert_int_equal(nursery_begin(&parent.nursery), 0);
	assert_int_equal(child_upload(&parent, CLOISTER_CHILD_IMAGE, "a", 1), 0);
	parent.nursery.size = MAX_UPLOADS;
	assert_int_equal(child_upload(&parent, CLOISTER_CHILD_INITRD, "b", 1), -EFBIG);
	assert_int_equal(reader_uploads(), 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_parent_gains_nothing_by_claiming_large_blocks),
		TEST(one_thread_does_not_buy_a_core_of_two),
		TEST(cores_are_found_that_add_up),
		TEST(an_image_cannot_make_root_keep_it_many_times),
		TEST(no_failed_request_repays_what_a_cell_still_has),
		TEST(what_root_took_meanwhile_is_no_loan),
		TEST(uploads_end_at_their_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
