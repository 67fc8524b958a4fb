// SPDX-License-Identifier: GPL-2.0-only
/* Random management calls, after each of which every page and CPU must have at most one user. */
#include <pthread.h>

#include "tests/checker/checker.h"
#include "tests/fake_machine.h"

#define CELLS	 3
#define STEPS	 60000
#define GRANT_AT CLOISTER_CONSOLE_ADDRESS

/* What every guest can reach. */
struct reach {
	struct {
		uint32_t user; /* a cell's id plus one, or 0 */
		uint32_t grants;
	} pages[FAKE_PAGES];
	const struct cell *cpu_owners[FAKE_CPUS];
};

static unsigned int successes[CLOISTER_CALL_CELL_INPUT - CLOISTER_CALL_INFO];

static hpa_t nth_page(uint64_t index)
{
	return FAKE_FIRST_PAGE + index * PAGE_SIZE;
}

static void note_user(struct reach *view, const struct cell *cell, hpa_t page)
{
	uint64_t index = (page - FAKE_FIRST_PAGE) / PAGE_SIZE;

	assert_in_range(index, 0, FAKE_PAGES - 1);
	assert_int_equal(view->pages[index].user, 0);
	view->pages[index].user = cell->id + 1;
}

static void look_from_root(struct reach *view)
{
	for (unsigned int index = 0; index < FAKE_PAGES; index++) {
		hpa_t page = nth_page(index), to, dma_to;
		enum rights rights = paging_translate(&root_cell.nested, page, &to);

		assert_int_equal(fake_dma(FAKE_DISK, page, &dma_to), to == page ? RIGHTS_DATA : 0);
		if (to == page) {
			note_user(view, &root_cell, page);
		} else {
			assert_int_equal(rights, RIGHT_READ);
			assert_int_equal(*(uint8_t *)own_memory(to), 0);
		}
	}
}

static void look_from_cell(struct reach *view, const struct cell *cell)
{
	hpa_t to;

	for (uint64_t index = 0; index <= FAKE_PAGES; index++) {
		assert_int_equal(paging_translate(&cell->nested, index * PAGE_SIZE, &to),
				 index < cell->page_count ? RIGHTS_ALL : 0);
		if (index < cell->page_count)
			note_user(view, cell, to);
	}
	if (paging_translate(&cell->nested, GRANT_AT, &to)) {
		assert_int_equal(view->pages[(to - FAKE_FIRST_PAGE) / PAGE_SIZE].user,
				 CLOISTER_ROOT_ID + 1);
		view->pages[(to - FAKE_FIRST_PAGE) / PAGE_SIZE].grants++;
	}
	for_each_cpu_of(cpu, cell) {
		assert_ptr_equal(cpus[cpu->apic_id].owner, cell);
		assert_true(cpu->parked || (cell->running && cpu->cell == cell));
	}
}

static struct reach look(void)
{
	struct reach view = { 0 };

	look_from_root(&view);
	for (unsigned int id = 1; id <= FAKE_PAGES; id++)
		if (cell_find(id))
			look_from_cell(&view, cell_find(id));
	for (size_t i = 0; i < FAKE_CPUS; i++) {
		view.cpu_owners[i] = cpus[2 * i].owner;
		assert_non_null(view.cpu_owners[i]);
	}
	assert_ptr_equal(view.cpu_owners[0], &root_cell);
	return view;
}

/* Each user marks what it can write, and must never find another's mark. */
static void use_pages(const struct reach *view)
{
	for (unsigned int index = 0; index < FAKE_PAGES; index++) {
		const struct cell *user = cell_find(view->pages[index].user - 1ULL);
		uint8_t *mark = own_memory(nth_page(index));

		if (!user)
			continue;
		assert_true(*mark == 0 || *mark == view->pages[index].user);
		if (user->running)
			*mark = view->pages[index].user;
		else if (!user->pages_to_wipe) /* root may write it and start it now */
			assert_int_equal(*mark, 0);
	}
}

static uint64_t random_page(void)
{
	const uint64_t odd[] = {
		0, FAKE_RAM, nth_page(FAKE_PAGES), nth_page(0) + FRAME_SIZE, FAKE_IOMMU, -PAGE_SIZE
	};

	return random_below(10) ? nth_page(random_below(FAKE_PAGES))
				: odd[random_below(COUNT(odd))];
}

/* Also where root has written to a cell that then never started. */
static result_t wipe_and_check(uint64_t id)
{
	static const uint8_t zeroes[FRAME_SIZE];
	result_t result = CALL(CELL_WIPE, id);
	const struct cell *cell = cell_find(id);
	hpa_t page;

	for (uint64_t i = 0; !result.error && !result.value && i < cell->page_count; i++) {
		assert_true(paging_translate(&cell->nested, i * PAGE_SIZE, &page));
		assert_memory_equal(own_memory(page), zeroes, sizeof(zeroes));
	}
	return result;
}

static result_t random_call(uint64_t call)
{
	const hpa_t list[] = { random_page(), random_page() };
	struct cloister_grant grant = { list[0], GRANT_AT, FRAME_SIZE, random_below(3), 0 };
	uint64_t cell = random_below(CELLS + 1), cpu = random_below(2 * FAKE_CPUS),
		 count = 1 + random_below(2);
	hpa_t buffer = random_below(20) ? fake_buffer(list, sizeof(list)) : FAKE_RAM;

	switch (call) {
	case CLOISTER_CALL_CPU_DONATE:
	case CLOISTER_CALL_CPU_RECLAIM:
		return manage(call, (uint64_t[CALL_ARGUMENTS]){ cpu });
	case CLOISTER_CALL_PAGES_DONATE:
	case CLOISTER_CALL_PAGES_RECLAIM:
		return manage(call, (uint64_t[CALL_ARGUMENTS]){ buffer, count });
	case CLOISTER_CALL_PAGE_SCRUB:
		return CALL(PAGE_SCRUB, list[0]);
	case CLOISTER_CALL_CELL_CREATE:
		return cell_count > CELLS ? REFUSE(LIMIT, CELLS) : CALL(CELL_CREATE, list[0]);
	case CLOISTER_CALL_CELL_ADD_TABLES:
		return random_below(10) ? REFUSE(LIMIT, 0) : CALL(CELL_ADD_TABLES, cell, list[0]);
	case CLOISTER_CALL_CELL_ADD_MEMORY:
		return CALL(CELL_ADD_MEMORY, cell, buffer, count);
	case CLOISTER_CALL_CELL_REMOVE_MEMORY:
		return CALL(CELL_REMOVE_MEMORY, cell, count);
	case CLOISTER_CALL_CELL_GRANT:
		return CALL(CELL_GRANT, cell, fake_buffer(&grant, sizeof(grant)));
	case CLOISTER_CALL_CELL_REVOKE:
		return CALL(CELL_REVOKE, cell, GRANT_AT);
	case CLOISTER_CALL_CELL_WIPE:
		return wipe_and_check(cell);
	case CLOISTER_CALL_CELL_WRITE:
		return CALL(CELL_WRITE, cell, cpu * PAGE_SIZE / 2 + 1, buffer, sizeof(list));
	default:
		return manage(call, (uint64_t[CALL_ARGUMENTS]){ cell, cpu, buffer });
	}
}

TEST(random_calls_keep_one_user_for_everything)
{
	struct reach before = look();

	for (unsigned int step = 0; step < STEPS; step++) {
		uint64_t call = CLOISTER_CALL_CPU_DONATE +
				random_below(CLOISTER_CALL_CELL_INFO - CLOISTER_CALL_CPU_DONATE);
		result_t result = random_call(call);
		struct reach after = look();

		if (result.error)
			assert_memory_equal(&before, &after, sizeof(after));
		else
			assert_string_equal(invariants_check().rule ?: "none", "none");
		successes[call - CLOISTER_CALL_INFO] += !result.error;
		use_pages(&after);
		before = after;
	}
	for (unsigned int call = CLOISTER_CALL_CPU_DONATE; call < CLOISTER_CALL_CELL_INFO; call++)
		assert_true(successes[call - CLOISTER_CALL_INFO] >= 5);
}

TEST(buffers_must_be_roots_own_memory)
{
	const hpa_t outside[] = { FAKE_RAM, FAKE_BUFFER - 1, FAKE_IOMMU, nth_page(FAKE_PAGES) - 1,
				  UINT64_MAX };

	for (size_t i = 0; i < COUNT(outside); i++) {
		REFUSES(BUFFER, INFO, outside[i]);
		REFUSES(BUFFER, LOG_READ, log_extent().start, outside[i], 2);
	}
	SUCCEEDS(INFO, FAKE_BUFFER);
}

/* The frame of zeroes is among them, and so is the one hidden frame that leads to itself. */
TEST(a_write_to_any_frame_of_the_hypervisors_can_be_dropped)
{
	hpa_t to;

	for (hpa_t at = machine.reserved.start; at < machine.reserved.end; at += FRAME_SIZE) {
		assert_int_equal(paging_translate(&root_cell.nested, at, &to), RIGHT_READ);
		assert_true(root_is_stand_in(to) && root_open_sink(at));
		assert_int_equal(paging_translate(&root_cell.nested, at, &to), RIGHTS_DATA);
		assert_true(root_is_stand_in(to));
		root_close_sink(at);
	}
	paging_translate(&root_cell.nested, FAKE_ECAM, &to);
	assert_false(root_is_stand_in(to));
}

static lock_t contended;
static bool waiter_was_served;

static void *wait_for_lock(void *unused)
{
	lock(&contended);
	waiter_was_served = true;
	unlock(&contended);
	return unused;
}

TEST(nobody_overtakes_a_cpu_that_waits_for_a_lock)
{
	pthread_t waiter;

	contended = (lock_t){ UINT16_MAX, UINT16_MAX }; /* about to wrap */
	assert_true(try_lock(&contended));
	assert_false(try_lock(&contended));
	assert_int_equal(pthread_create(&waiter, NULL, wait_for_lock, NULL), 0);
	while (!LOAD(contended.next_ticket))
		sched_yield();
	unlock(&contended);
	lock(&contended);
	assert_true(waiter_was_served);
	pthread_join(waiter, NULL);
}

#define FRAMES 4096 /* that the model follows, in clusters of four at the ends of pages */

static uint64_t model_address(uint64_t index)
{
	return index / 4 * (GIB / 256) + (index % 4 < 2 ? index % 4 : 508 + index % 4) * FRAME_SIZE;
}

TEST(page_tables_agree_with_a_flat_model)
{
	static struct {
		hpa_t to;
		enum rights rights;
	} model[FRAMES];
	void *memory = aligned_alloc(FRAME_SIZE, 8 * PAGE_SIZE);
	struct frame_store store = { own_address(memory), own_address(memory) + 8 * PAGE_SIZE };
	struct page_table table;

	memset(memory, 0, 8 * PAGE_SIZE);
	paging_init(&table, &fake_format, LEVEL_TOP, &store);
	for (unsigned int step = 0; step < 300; step++) {
		enum level level = LEVEL_FRAME + random_below(3);
		uint64_t unit = level_size(level), size = unit * (1 + random_below(3));
		uint64_t start = ROUND_DOWN(model_address(random_below(FRAMES)), unit),
			 to = unit * random_below(64);
		uint64_t left = frames_left(&store);
		enum rights rights = random_below(4) ? RIGHT_READ | random_below(8) : 0;

		paging_map(&table, start, to, size, rights);
		assert_true(left - frames_left(&store) <= paging_frames_needed(size, level));
		for (unsigned int i = 0; i < FRAMES; i++) {
			hpa_t found;

			if (model_address(i) - start < size) {
				model[i].to = to + model_address(i) - start;
				model[i].rights = rights;
			}
			assert_int_equal(paging_translate(&table, model_address(i), &found),
					 model[i].rights);
			assert_true(!model[i].rights || found == model[i].to);
		}
	}
	free(memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buffers_must_be_roots_own_memory),
		cmocka_unit_test(a_write_to_any_frame_of_the_hypervisors_can_be_dropped),
		cmocka_unit_test(nobody_overtakes_a_cpu_that_waits_for_a_lock),
		cmocka_unit_test(random_calls_keep_one_user_for_everything),
		cmocka_unit_test(page_tables_agree_with_a_flat_model),
	};

	fake_boot(IOMMU_VTD);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
