// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts the power at every step of seeded runs that append, trim and compact through many laps of a
 * small log, and again while they recover. Entries are numbered, and their bytes follow from that.
 */
#include <stdlib.h>

#include "support.h"

#define AREA_SIZE   (120 << 10)
#define RING_SIZE   (48 << 10)
#define BUFFER_SIZE (16 << 10)
#define MAX_SIZE    6000
#define OPERATIONS  150
#define MAX_ENTRIES 4096
#define LIVES	    3
#define SEEDS	    10

struct model {
	struct caladan_simulator *disk;
	struct caladan_area *area;
	struct caladan_log *log;
	unsigned int random;
	uint32_t life;
	bool in_place_busy;

	/* These count entries from the first that there ever was. */
	uint32_t appended, acknowledged, trimmed, trim_acknowledged;
	struct {
		uint32_t life, size;
		uint32_t trim_needs; /* what had been appended when it was trimmed */
		bool ends_commit;    /* as far as is known: a poll came after it */
		uint64_t next;
	} entries[MAX_ENTRIES];
};

static struct model model;
static _Alignas(8) uint8_t packet[CALADAN_HEADROOM + MAX_SIZE + 2 * CALADAN_BLOCK];

static unsigned int pick(unsigned int bound)
{
	return rand_r(&model.random) % bound;
}

static void fill_entry(void *data, uint32_t number)
{
	memset(data, number * LIVES + model.entries[number].life, model.entries[number].size);
	memcpy(data, &number, sizeof(number));
}

static void on_append(void *context, int error)
{
	if (!error)
		assert_int_equal((uintptr_t)context, model.acknowledged++);
}

static void on_in_place(void *context, int error)
{
	model.in_place_busy = false;
	on_append(context, error);
}

static void on_trim(void *context, int error)
{
	if (error)
		return;
	assert_true((uintptr_t)context >= model.trim_acknowledged);
	model.trim_acknowledged = (uintptr_t)context;
}

static void allow_commit(void)
{
	if (model.appended)
		model.entries[model.appended - 1].ends_commit = true;
}

static void append(void)
{
	uint32_t number = model.appended;
	void *context = (void *)(uintptr_t)number, *data;
	/* Equal sizes make one life's commits line up with what an earlier one left. */
	size_t size = pick(2) ? 3000 : sizeof(number) + pick(pick(4) ? 200 : MAX_SIZE - 4);

	if (caladan_entry_create(model.log, size, 0, &data))
		return;
	model.entries[number] = (typeof(*model.entries)){ .life = model.life, .size = size };
	model.appended++;
	if (model.in_place_busy || pick(4)) {
		fill_entry(data, number);
		caladan_append(model.log, size, on_append, context);
	} else {
		fill_entry(packet + CALADAN_HEADROOM, number);
		model.in_place_busy = true;
		assert_ok(caladan_append_in_place(model.log, packet + CALADAN_HEADROOM, size, 0,
						  on_in_place, context));
		allow_commit();
	}
	model.entries[number].next = caladan_tail(model.log);
}

/* Like a compactor, it may trim entries whose successors are not durable yet. */
static void trim(void)
{
	uint32_t end;

	if (model.trimmed == model.appended)
		return;
	end = model.trimmed + 1 + pick(model.appended - model.trimmed);
	if (caladan_trim(model.log, model.entries[end - 1].next, on_trim, (void *)(uintptr_t)end))
		return;
	while (model.trimmed < end)
		model.entries[model.trimmed++].trim_needs = model.appended;
}

static void work(void)
{
	for (int i = 0; i < OPERATIONS && !caladan_simulator_is_cut(model.disk); i++) {
		for (int count = pick(3); count; count--)
			append();
		if (!pick(6))
			trim();
		for (int count = pick(6); count; count--) {
			allow_commit();
			caladan_poll(model.area);
		}
	}
	allow_commit();
}

/* The entries are those from `first` to before `end`; an empty log has them equal. */
static void check_range(uint32_t first, uint32_t end)
{
	assert_in_range(first, model.trim_acknowledged, model.trimmed);
	assert_in_range(end, model.acknowledged, model.appended);
	if (first)
		assert_true(end >= model.entries[first - 1].trim_needs);
	if (end)
		assert_true(model.entries[end - 1].ends_commit);
}

static uint32_t number_at(uint64_t head)
{
	uint32_t number = model.trim_acknowledged;

	while (number < model.appended && model.entries[number].next <= head)
		number++;
	return number;
}

static bool read_back(void)
{
	static uint8_t expected[MAX_SIZE];
	struct caladan_reader *reader;
	struct caladan_entry entry;
	uint32_t first = number_at(status_of(model.log).head), end = first;
	int result;

	assert_ok(caladan_reader_open(model.log, 0, &reader));
	for (; (result = caladan_read(reader, 0, &entry)) > 0; end++) {
		assert_true(end < model.appended);
		fill_entry(expected, end);
		assert_int_equal(entry.size, model.entries[end].size);
		assert_int_equal(memcmp(entry.data, expected, entry.size), 0);
	}
	caladan_reader_close(reader);
	if (result && caladan_simulator_is_cut(model.disk))
		return false;
	assert_ok(result);
	check_range(first, end);

	/* What a program has once seen must stay. */
	model.trimmed = model.trim_acknowledged = first;
	model.appended = model.acknowledged = end;
	return true;
}

static void live(uint64_t steps, bool only_the_program_dies)
{
	const struct caladan_options options = { CALADAN_CREATE, .buffer_size = BUFFER_SIZE };
	struct caladan_device *device = caladan_simulator_device(model.disk);
	int error;

	if (only_the_program_dies)
		caladan_simulator_kill_after(model.disk, steps);
	else
		caladan_simulator_cut_after(model.disk, steps);
	error = caladan_open_device(device, CALADAN_CREATE, &model.area);
	if (!error) {
		error = caladan_log_open(model.area, "log", &options, &model.log);
		if (!error && read_back())
			work();
		caladan_close(model.area);
	}
	if (!caladan_simulator_is_cut(model.disk))
		assert_ok(error);
	model.life++;
}

/* True if the first life was cut short. */
static bool run(unsigned int seed, uint64_t steps)
{
	const uint64_t never = 1 << 30, opening = 60;
	bool was_cut;

	memset(&model, 0, sizeof(model));
	model.random = seed;
	model.disk = caladan_simulator_create(AREA_SIZE, seed);
	live(steps, seed % 3 == 0);
	was_cut = caladan_simulator_is_cut(model.disk);
	if (!was_cut)
		assert_true(model.entries[model.appended - 1].next > 3 * RING_SIZE);
	live(1 + pick(opening), pick(2));
	live(1 + pick(2 * opening), false);
	live(never, false);
	assert_false(caladan_simulator_is_cut(model.disk));
	caladan_simulator_destroy(model.disk);
	return was_cut;
}

static void test_a_cut_at_every_step(void **state)
{
	const char *wanted = getenv("SEEDS");
	unsigned int seeds = wanted ? strtoul(wanted, NULL, 0) : SEEDS, cuts = 0;

	(void)state;
	for (unsigned int seed = 1; seed <= seeds; seed++)
		for (uint64_t steps = 1; run(seed, steps); steps++)
			cuts++;
	print_message("%u runs, each cut three times\n", cuts);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_a_cut_at_every_step) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
