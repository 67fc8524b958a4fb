// SPDX-License-Identifier: GPL-2.0-only
/* The choice of a NUMA node and of a kind of core, and shares of the cache and of bandwidth. */
#include "testing.h"

#include "placement.h"
#include "topology.h"

#define CPUS	  16
#define PER_NODE  8
#define EFFICIENT 6 /* from this CPU of each node on */
#define BUSY	  7 /* a cell's id */

static struct cloister_cpu cpus[CPUS];
static struct error error;

static void make_machine(void)
{
	for (uint32_t i = 0; i < CPUS; i++)
		cpus[i] = (struct cloister_cpu){ .number = i,
						 .core = i,
						 .numa_node = i / PER_NODE,
						 .efficient = i % PER_NODE >= EFFICIENT,
						 .node_memory = GIB };
}

static const char *choice(uint32_t count, struct aim aim)
{
	const struct topology topology = { cpus, CPUS, aim };
	static struct cpu_text text;
	struct cpu_set chosen;

	if (!topology_choose(&topology, count, WHOLE_CORES, &chosen, &error))
		return error.text;
	text = cpu_set_describe(&chosen);
	return text.text;
}

static void a_cell_stays_on_one_node_and_one_kind_of_core(void **state)
{
	const struct aim anywhere = { 0 };

	(void)state;
	make_machine();
	assert_string_equal(choice(2, anywhere), "12-13");
	assert_string_equal(choice(7, anywhere), "9-15");
	assert_string_equal(choice(9, anywhere), "7-15");
	for (uint32_t i = PER_NODE; i < CPUS - 3; i++)
		cpus[i].owner = BUSY;
	assert_string_equal(choice(3, anywhere), "3-5");
	cpus[14].owner = cpus[15].owner = CLOISTER_OWNER_POOL;
	assert_string_equal(choice(2, anywhere), "14-15");
}

static void devices_and_memory_decide_the_node(void **state)
{
	(void)state;
	make_machine();
	assert_string_equal(choice(2, (struct aim){ NODE_PREFERRED, 0, 0 }), "4-5");
	assert_string_equal(choice(8, (struct aim){ NODE_PREFERRED, 0, 0 }), "8-15");
	assert_non_null(
		strstr(choice(8, (struct aim){ NODE_REQUIRED, 0, 0 }), "NUMA node 0 has too few"));
	for (uint32_t i = PER_NODE; i < CPUS; i++)
		cpus[i].node_memory = MIB;
	assert_string_equal(choice(1, (struct aim){ NODE_ANY, 0, GIB }), "5");
	assert_string_equal(choice(1, (struct aim){ NODE_REQUIRED, 1, GIB }), "13");
}

static void no_cell_is_split_that_fits_on_one_node(void **state)
{
	const struct topology topology = { cpus, .count = CPUS };

	(void)state;
	make_machine();
	for (int round = 0; round < ROUNDS; round++) {
		const uint32_t owners[] = { CLOISTER_ROOT_ID, CLOISTER_OWNER_POOL, BUSY };
		uint32_t count = 1 + random_below(PER_NODE), available[2] = { 0 }, taken[2] = { 0 };
		struct cpu_set chosen;

		for (uint32_t i = 1; i < CPUS; i++) {
			cpus[i].owner = owners[random_below(ARRAY_SIZE(owners))];
			available[i / PER_NODE] += cpus[i].owner != BUSY;
		}
		if (!topology_choose(&topology, count, WHOLE_CORES, &chosen, &error)) {
			assert_true(count > available[0] + available[1]);
			continue;
		}
		for_each_cpu(cpu, &chosen)
			taken[cpu / PER_NODE]++;
		assert_int_equal(taken[0] + taken[1], count);
		assert_int_equal(taken[0] && taken[1], count > MAX(available[0], available[1]));
	}
}

static uint64_t eighths_for_each_cpu(uint32_t count)
{
	return 25ULL * count;
}

static void shares_become_what_the_cpu_takes(void **state)
{
	struct cloister_machine_info machine = { .cache_ways = 11,
						 .bandwidth_control = CLOISTER_BANDWIDTH_PERCENT };
	struct placement wanted = { .cache = 25, .bandwidth = 25 };

	(void)state;
	assert_true(placement_reserve(&wanted, &machine, NULL, &error));
	assert_memory_equal(&wanted.reservation, (&(struct cloister_reservation){ 3, 30, 100 }),
			    sizeof(wanted.reservation));

	machine.bandwidth_control = CLOISTER_BANDWIDTH_ABSOLUTE;
	assert_false(placement_reserve(&wanted, &machine, eighths_for_each_cpu, &error));
	machine.cpus = 8;
	assert_true(placement_reserve(&wanted, &machine, eighths_for_each_cpu, &error));
	assert_memory_equal(&wanted.reservation, (&(struct cloister_reservation){ 3, 50, 200 }),
			    sizeof(wanted.reservation));
}

static void a_modules_bandwidth_is_its_speed_times_its_width(void **state)
{
	/* 16 GiB, 64 bits wide, at 3,200 MT/s. */
	uint8_t bytes[0x28] = {
		17, sizeof(bytes), [0x0a] = 64, [0x0d] = 0x40, [0x20] = 0x80, 0x0c
	};
	struct buffer structure = { .data = (char *)bytes, .size = sizeof(bytes) };

	(void)state;
	assert_int_equal(bandwidth_of_module(&structure), 25600);
	bytes[1] = 0x1c; /* before SMBIOS 2.7, where its strings begin here */
	assert_int_equal(bandwidth_of_module(&structure), 0);
	bytes[1] = sizeof(bytes);
	bytes[0x0d] = 0;
	assert_int_equal(bandwidth_of_module(&structure), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cell_stays_on_one_node_and_one_kind_of_core),
		cmocka_unit_test(devices_and_memory_decide_the_node),
		cmocka_unit_test(no_cell_is_split_that_fits_on_one_node),
		cmocka_unit_test(shares_become_what_the_cpu_takes),
		cmocka_unit_test(a_modules_bandwidth_is_its_speed_times_its_width),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
