// SPDX-License-Identifier: GPL-2.0-only
/* What root makes of a failed cell's page tables and last words, and the records that it keeps. */
#include <ftw.h>
#include <stdio.h>

#include "testing.h"

#include "crash_records.h"
#include "page_tables.h"

#define FRAMES	  64
#define ENTRIES	  512
#define PRESENT	  1
#define LARGE	  0x80
#define MOST_OPEN 4

static uint64_t frames[CLOISTER_PAGE_SIZE / CLOISTER_FRAME_SIZE][ENTRIES];
static size_t reads, visited;

static bool read_frames(void *context, gpa_t address, void *bytes, size_t size)
{
	(void)context;
	assert_true(address < sizeof(frames) && size <= sizeof(frames) - address);
	memcpy(bytes, (char *)frames + address, size);
	reads++;
	return true;
}

static const struct cell_memory memory = { sizeof(frames), read_frames, NULL };

static struct cloister_registers long_mode(bool five_levels)
{
	return (struct cloister_registers){ .cr0 = 1U << 31,
					    .cr4 = five_levels << 12,
					    .efer = 1 << 10 };
}

static bool agrees_with_translation(void *cpu, struct mapping page)
{
	uint64_t offset = random_below(page.size);
	gpa_t physical;

	assert_true(page_translate(&memory, cpu, page.address + offset, &physical));
	assert_int_equal(physical, page.physical + offset);
	visited++;
	return true;
}

static void a_walk_of_random_tables_agrees_with_translation(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS / 20; round++) {
		struct cloister_registers cpu = long_mode(round % 2);

		memset(frames, 0, FRAMES * sizeof(*frames));
		for (int i = 0; i < 4 * FRAMES; i++)
			frames[random_below(FRAMES)][random_below(ENTRIES)] =
				(random_below(8) ? random_below(FRAMES) * CLOISTER_FRAME_SIZE
						 : (uint64_t)random() << 20) |
				(random_below(8) ? PRESENT : random_below(CLOISTER_FRAME_SIZE));
		page_walk(&memory, &cpu, agrees_with_translation, &cpu);
	}
	assert_true(visited > ROUNDS);
}

static bool count_page(void *context, struct mapping page)
{
	(void)page;
	++*(size_t *)context;
	return true;
}

static void known_addresses_are_found_and_a_table_of_itself_ends(void **state)
{
	struct cloister_registers cpu = long_mode(false);
	size_t pages = 0;
	gpa_t physical;

	(void)state;
	memset(frames, 0, sizeof(frames));
	frames[0][511] = 0x1000 | PRESENT;
	frames[1][510] = 0x2000 | PRESENT;
	frames[2][1] = 0x1000 | LARGE | PRESENT; /* that bit is its PAT */
	assert_true(page_translate(&memory, &cpu, 0xffffffff80212345, &physical));
	assert_int_equal(physical, 0x12345);
	assert_false(page_translate(&memory, &cpu, 0x0000ffff80212345, &physical));

	for (size_t i = 0; i < ENTRIES; i++)
		frames[0][i] = PRESENT;
	reads = 0;
	page_walk(&memory, &cpu, count_page, &pages);
	assert_true(pages && reads < ENTRIES);
}

static void linux_is_read(void **state)
{
	static const struct {
		const char *console, *part, *file, *symbol;
	} cases[] = {
		{ "[ 1.0] Oops: 0002 [#1] SMP\n[ 1.0] RIP: 0010:poke+0x1c/0x40 [my_nic]\n"
		  "[ 1.1] Kernel panic - not syncing: Fatal exception in interrupt\n",
		  "driver", "my_nic", "poke+0x1c" },
		{ "Oops: 0000 [#1]\nRIP: 0010:old+0x1/0x2\nKernel panic - not syncing: no way\nCall Trace:\n"
		  " dump_stack_lvl+0x44/0x5c\n panic+0x118/0x2f4\n ? guess+0x1/0x2\n[ 2.5]  mount_it.cold+0x5/0x9\n",
		  "kernel", "", "mount_it.cold+0x5" },
		{ "Kernel panic - not syncing: Attempted to kill init! exitcode=0x00000100\n"
		  " panic+0x118/0x2f4\n do_exit+0x1/0x2\n",
		  "program", "", "" },
		{ "Kernel panic - not syncing: x\n panic+0x1/0x2\n[ 3", "kernel", "", "" },
		{ "", "kernel", "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct crash crash = { .part = "" };

		linux_panic_read(cases[i].console, &crash);
		assert_string_equal(crash.part, cases[i].part);
		assert_string_equal(crash.file, cases[i].file);
		assert_string_equal(crash_place(&crash).text, cases[i].symbol);
		assert_memory_equal(crash.cause, "kernel panic", strlen("kernel panic"));
	}
}

static size_t count_groups(const char *folder, const char *cell)
{
	struct error error;
	json_object *groups = records_read(folder, cell, &error);
	size_t count = json_object_array_length(groups);

	json_object_put(groups);
	return count;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void a_cell_that_fails_in_ever_new_ways_displaces_only_its_own_records(void **state)
{
	struct crash crash = { .part = "program", .cause = "panic", .failure.time = NS_PER_SECOND };
	char folder[] = "/tmp/cloister-crashes-XXXXXX";
	struct error error;
	json_object *groups;

	(void)state;
	assert_non_null(mkdtemp(folder));
	for (int i = 0; i < 4; i++) { /* each is offered twice */
		crash.failure.time += i % 2 ? 0 : NS_PER_MS;
		assert_true(records_add(folder, "quiet", &crash, &error));
	}
	for (int i = 0; i < 2 * MAX_GROUPS_OF_CELL; i++) {
		crash.failure.time += NS_PER_MS;
		crash.symbol.offset++;
		assert_true(records_add(folder, "loud", &crash, &error));
	}
	assert_int_equal(count_groups(folder, "loud"), MAX_GROUPS_OF_CELL);
	groups = records_read(folder, NULL, &error);
	assert_string_equal(group_text(json_object_array_get_idx(groups, 0), "place"), "0x20");
	assert_string_equal(
		group_text(json_object_array_get_idx(groups, MAX_GROUPS_OF_CELL), "count"), "2");
	json_object_put(groups);
	for (int i = 0; i < 2 * MAX_GROUPS_OF_CELL; i++) {
		char child[CLOISTER_NAME_SIZE];

		crash.failure.time += NS_PER_MS;
		snprintf(child, sizeof(child), "loud.%d", i);
		assert_true(records_add(folder, child, &crash, &error));
	}
	assert_int_equal(count_groups(folder, NULL), MAX_GROUPS_OF_CELL + 1);
	nftw(folder, remove_entry, MOST_OPEN, FTW_DEPTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_of_random_tables_agrees_with_translation),
		cmocka_unit_test(known_addresses_are_found_and_a_table_of_itself_ends),
		cmocka_unit_test(linux_is_read),
		cmocka_unit_test(a_cell_that_fails_in_ever_new_ways_displaces_only_its_own_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
