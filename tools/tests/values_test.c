// SPDX-License-Identifier: GPL-2.0-only
/* Properties of sizes, CPU lists, the choice of CPUs and the console filter. */
#include "testing.h"
#include "text.h"
#include "topology.h"
#include "units.h"

static struct error error;

static void sizes_read_back(void **state)
{
	static const char *const bad[] = { "",	 "M",	 "-1M",	 "1",
					   "1X", "1M 2", "257T", "99999999999999999999M" };
	uint64_t parsed;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t size = (uint64_t)random_below(256) << random_below(41);

		assert_true(size_parse(size_format(size).text, &parsed, &error));
		assert_int_equal(parsed, size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(size_parse(bad[i], &parsed, &error));
}

static void cpu_lists_read_back(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		struct cpu_set set = { 0 }, parsed = { 0 };
		struct buffer text = { 0 };
		uint32_t base = random_below(2) * (MAX_CPUS - 100);

		for (uint32_t left = 1 + random_below(100); left; left--)
			cpu_set_add(&set, base + random_below(100));
		cpu_set_format(&set, &text);
		assert_true(cpu_set_parse(&parsed, text.data, &error));
		assert_memory_equal(&set, &parsed, sizeof(set));
		buffer_free(&text);
	}
}

static void choices_are_free_and_keep_cores_whole(void **state)
{
	static const uint32_t owners[] = { CLOISTER_ROOT_ID, CLOISTER_ROOT_ID, CLOISTER_OWNER_POOL,
					   7 };
	struct cloister_cpu cpus[16];
	const struct topology topology = { cpus, .count = ARRAY_SIZE(cpus) };

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t count = random_below(14), from_pool = 0, whole = 0;
		struct cpu_set chosen, free_cpus, pool;

		for (uint32_t i = 0; i < 16; i++)
			cpus[i] = (struct cloister_cpu){ .number = i,
							 .core = i % 8,
							 .owner = i ? owners[random_below(4)] : 0 };
		free_cpus = topology_free_cpus(&topology);
		pool = topology_cpus_of(&topology, CLOISTER_OWNER_POOL);
		for_each_cpu(cpu, &free_cpus)
			whole += cpu_set_has(&free_cpus, cpu ^ 8);

		assert_int_equal(topology_choose(&topology, count, WHOLE_CORES, &chosen, &error),
				 count <= whole);
		assert_int_equal(cpu_set_count(&chosen), MIN(roundup(count, 2), whole));
		for_each_cpu(cpu, &chosen)
			assert_true(cpu && cpus[cpu].owner != 7 && cpu_set_has(&chosen, cpu ^ 8));

		topology_choose(&topology, count, SHARED_CORES, &chosen, &error);
		assert_int_equal(cpu_set_count(&chosen), MIN(count, cpu_set_count(&free_cpus)));
		for_each_cpu(cpu, &chosen)
			from_pool += cpu_set_has(&pool, cpu);
		assert_int_equal(from_pool, MIN(count, cpu_set_count(&pool)));
	}
}

static void the_filter_ignores_where_reads_end(void **state)
{
	static const char bytes[] =
		"a\033[1;31m\xe2\x82\xac\r\n\033]0;x\a\xc2\x9b\xff\xe2z\033]lost\n";

	(void)state;
	for (size_t cut = 0; cut < sizeof(bytes); cut++) {
		struct text_filter filter = { 0 };
		struct buffer text = { 0 };

		text_filter(&filter, bytes, cut, &text);
		text_filter(&filter, bytes + cut, sizeof(bytes) - cut, &text);
		assert_string_equal(text.data, "a\u20ac\n\ufffd\ufffdz\n");
		buffer_free(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_read_back),
		cmocka_unit_test(cpu_lists_read_back),
		cmocka_unit_test(choices_are_free_and_keep_cores_whole),
		cmocka_unit_test(the_filter_ignores_where_reads_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
