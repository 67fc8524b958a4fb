// SPDX-License-Identifier: GPL-2.0-only
/* The balancer's policy, against a simulated server: a queue with a backlog, and noisy reports. */
#include <stdlib.h>

#include "balance.h"
#include "testing.h"

#define MS	   1000000.0
#define SERVICE_NS (2 * MS)
#define PERIOD_NS  (1000 * MS)
#define BUSIEST	   0.98 /* beyond which the backlog, and not chance, makes the queue */
#define MOST_CPUS  8
#define HOUR	   3600
#define SEEDS	   20
#define NOISE	   0.15
#define LOAD_STEP  0.05
#define SETTLING   120

static const struct balance_config config = { .lower_latency_ns = 8 * MS,
					      .upper_latency_ns = 12 * MS };

struct server {
	struct balance policy;
	uint32_t cpus;
	double backlog; /* in periods of one CPU */
	unsigned int moves, late;
};

/* `load` is in CPUs. */
static double serve(struct server *server, double load)
{
	double busy = MIN(load / server->cpus, BUSIEST);

	server->backlog = MAX(server->backlog + load - server->cpus, 0);
	return (SERVICE_NS / (1 - busy) + server->backlog / server->cpus * PERIOD_NS) *
	       (1 + NOISE * (2 * drand48() - 1));
}

static void report(struct server *server, double latency)
{
	enum balance_move move =
		balance_decide(&server->policy, &config, server->cpus, (uint64_t)latency);
	uint32_t cpus = server->cpus + move;

	server->late += latency > (double)config.upper_latency_ns;
	if (move == BALANCE_STAY || !cpus || cpus > MOST_CPUS)
		return;
	server->cpus = cpus;
	server->moves++;
}

static void ramp(struct server *server, double from, double to, unsigned int periods)
{
	for (unsigned int period = 0; period < periods; period++)
		report(server, serve(server, from + (to - from) * period / periods));
}

/* At many of these loads, one size is above the band and the next below it. */
static void test_no_steady_load_makes_it_oscillate(void **state)
{
	(void)state;
	for (unsigned int step = 1; step * LOAD_STEP < MOST_CPUS - 2; step++) {
		struct server server = { .cpus = 1 + step % MOST_CPUS };
		double load = step * LOAD_STEP;

		srand48(step);
		ramp(&server, load, load, HOUR);
		server.moves = server.late = 0;
		ramp(&server, load, load, HOUR);
		assert_in_range(server.moves, 0, 2);
		assert_in_range(server.cpus, (uint32_t)load + 1, (uint32_t)(load / 0.65) + 1);
	}
}

static void test_it_follows_a_load_that_rises_and_falls(void **state)
{
	const double low = 0.3, high = 5;

	(void)state;
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct server server = { .cpus = 1 };

		srand48(seed);
		ramp(&server, low, high, HOUR / 4);
		assert_in_range(server.cpus, 6, 7);
		ramp(&server, high, low, HOUR / 4);
		ramp(&server, low, low, SETTLING);
		assert_int_equal(server.cpus, 1);
		assert_in_range(server.late, 0, HOUR / 2 / 40);
		assert_in_range(server.moves, 10, 18); /* 12 go straight up and down */
	}
}

static void test_a_sudden_load_is_met_and_its_backlog_drained(void **state)
{
	struct server server = { .cpus = 1 };

	(void)state;
	ramp(&server, 3, 3, SETTLING);
	assert_int_equal(server.backlog, 0);
	assert_in_range(server.cpus, 4, 5);
}

static void test_one_slow_report_moves_nothing(void **state)
{
	struct server server = { .cpus = 2 };

	(void)state;
	for (unsigned int period = 0; period < HOUR; period++)
		report(&server, period % 3 ? 10 * MS : 1000 * MS);
	assert_int_equal(server.moves, 0);
}

static void test_a_fallen_load_need_not_wait_out_earlier_failures(void **state)
{
	struct server server = { .cpus = 2 };

	(void)state;
	ramp(&server, 0.95, 0.95, HOUR);
	assert_int_equal(server.cpus, 2);
	ramp(&server, 0.2, 0.2, 20);
	assert_int_equal(server.cpus, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_steady_load_makes_it_oscillate),
		cmocka_unit_test(test_it_follows_a_load_that_rises_and_falls),
		cmocka_unit_test(test_a_sudden_load_is_met_and_its_backlog_drained),
		cmocka_unit_test(test_one_slow_report_moves_nothing),
		cmocka_unit_test(test_a_fallen_load_need_not_wait_out_earlier_failures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
