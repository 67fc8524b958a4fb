// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two thresholds alone oscillate: a CPU is a large step, and under a steady load one size is often
 * above the band and the next below it. So the policy grows soon, shrinks late, and remembers what
 * the latency was once it had grown. It goes back when the latency has clearly fallen below that,
 * and otherwise only after a wait that gets four times as long with each attempt that fails.
 */
#include "balance.h"

#define SAMPLES_TO_GROW	  2
#define SAMPLES_TO_SHRINK 5
#define BACKOFF_BITS	  2
#define MOST_FAILURES	  5
#define DOUBT		  2 /* failures, as which it counts if the latency speaks against an attempt */
#define SMOOTHING	  4 /* a sample's share of the average is one in this many */

static struct balance_level *level_of(struct balance *balance, uint32_t cpus)
{
	return &balance->levels[cpus % BALANCE_LEVELS];
}

static bool has_clearly_fallen(uint64_t latency, uint64_t before)
{
	return latency < before - before / 4;
}

static uint32_t patience_after(uint32_t failures)
{
	return SAMPLES_TO_SHRINK << BACKOFF_BITS * MIN(failures, MOST_FAILURES);
}

/* Whoever has resized the cell, its samples so far say nothing about it now. */
static void note_change(struct balance *balance, uint32_t cpus)
{
	struct balance_level *level = level_of(balance, cpus);

	if (cpus < balance->cpus) {
		/* The size above the one that it leaves has proved too large. */
		*level_of(balance, balance->cpus + (balance->cpus - cpus)) =
			(struct balance_level){ 0 };
	} else if (balance->cpus) {
		bool lasted = balance->age > patience_after(level->failures + 2);

		*level = (struct balance_level){ .failures = lasted ? 1 : level->failures + 1 };
	}
	balance->cpus = cpus;
	balance->age = balance->high = balance->low = 0;
}

static void note_sample(struct balance *balance, const struct balance_config *config,
			uint64_t latency)
{
	struct balance_level *level = level_of(balance, balance->cpus);
	/* A backlog that is draining needs time, and no further CPU. */
	bool high =
		latency > config->upper_latency_ns && !has_clearly_fallen(latency, balance->last);

	balance->high = high ? balance->high + 1 : 0;
	balance->low = latency < config->lower_latency_ns ? balance->low + 1 : 0;
	balance->smoothed = balance->low > 1 ? balance->smoothed - balance->smoothed / SMOOTHING +
						       latency / SMOOTHING
					     : latency;
	balance->age += balance->age < UINT32_MAX;
	if (balance->low == SAMPLES_TO_SHRINK && level->failures && !level->latency)
		level->latency = balance->smoothed;
}

/* It is near the band, or higher than under the load that needed this size. */
static bool is_doubtful(uint64_t latency, const struct balance_level *level,
			const struct balance_config *config)
{
	return level->failures && (latency > config->lower_latency_ns / 2 ||
				   has_clearly_fallen(level->latency, latency));
}

static bool may_shrink(struct balance *balance, const struct balance_config *config)
{
	const struct balance_level *level = level_of(balance, balance->cpus);
	uint32_t doubt = is_doubtful(balance->smoothed, level, config) ? DOUBT : 0;

	if (balance->low >= patience_after(level->failures + doubt))
		return true;
	return balance->low >= SAMPLES_TO_SHRINK &&
	       has_clearly_fallen(balance->smoothed, level->latency);
}

enum balance_move balance_decide(struct balance *balance, const struct balance_config *config,
				 uint32_t cpus, uint64_t latency_ns)
{
	if (cpus != balance->cpus) /* and this sample began before that */
		note_change(balance, cpus);
	else
		note_sample(balance, config, latency_ns);
	balance->last = latency_ns;

	if (balance->high >= SAMPLES_TO_GROW)
		return BALANCE_GROW;
	return may_shrink(balance, config) ? BALANCE_SHRINK : BALANCE_STAY;
}
