// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell with a reservation has a class of service to itself, and everyone else is in class 0.
 * Processors can only limit a class, so a share is what all other classes are kept out of.
 *
 * A class's ways must be adjacent. Cells get theirs from the bottom, and class 0 has all above the
 * last of those. Each cache has its own settings, which a CPU writes when it starts or flushes.
 */
#include "core/core.h"

#define COMMON_WAYS 2  /* class 0 keeps at least these */
#define COMMON_PART 10 /* and a tenth of the bandwidth, the least that Intel's CPUs can allow */

struct shareable shareable;

static struct share {
	uint64_t ways, bandwidth;
} shares[MAX_SHARES], taken;
static uint64_t whole_bandwidth;
static uint32_t changes;
static lock_t shares_lock;

static uint64_t lowest_ways(uint64_t count)
{
	return BIT(count) - 1;
}

/* The lowest run of so many ways that are free, or 0. */
static uint64_t find_ways(uint64_t count)
{
	for (uint64_t first = 0; first + count + COMMON_WAYS <= shareable.ways; first++)
		if (!(lowest_ways(count) << first & (taken.ways | shareable.device_ways)))
			return lowest_ways(count) << first;
	return 0;
}

static void set_share(struct cell *cell, unsigned int index, struct share share)
{
	lock(&shares_lock);
	taken.ways ^= shares[index].ways ^ share.ways;
	taken.bandwidth += share.bandwidth - shares[index].bandwidth;
	shares[index] = share;
	STORE(changes, changes + 1);
	unlock(&shares_lock);
	cell->share = share.ways || share.bandwidth ? index : 0;
	shares_apply(&(uint32_t){ 0 });
	cpus_flush(&root_cell);
}

result_t share_reserve(struct cell *cell, uint64_t ways, uint64_t bandwidth, uint64_t whole)
{
	uint64_t most_ways = MIN(ways, shareable.ways), most = whole - whole / COMMON_PART;
	unsigned int index = 1;

	if (cell_check_stopped(cell).error || cell->share)
		return REFUSE(CELL_STATE, cell->id);
	while (most_ways && !find_ways(most_ways))
		most_ways--;
	if (most_ways < ways)
		return REFUSE(NO_WAYS, most_ways);
	if (bandwidth && (whole > shareable.most_bandwidth || whole < COMMON_PART ||
			  (taken.bandwidth && whole != whole_bandwidth)))
		return REFUSE(ARGUMENT, whole);
	if (bandwidth && bandwidth > most - taken.bandwidth)
		return REFUSE(NO_BANDWIDTH, most - taken.bandwidth);
	while (index < shareable.classes && (shares[index].ways || shares[index].bandwidth))
		index++;
	if (index >= shareable.classes)
		return REFUSE(LIMIT, index - 1);

	if (bandwidth)
		whole_bandwidth = whole;
	set_share(cell, index, (struct share){ find_ways(ways), bandwidth });
	return RESULT_OK;
}

void share_release(struct cell *cell)
{
	if (cell->share)
		set_share(cell, cell->share, (struct share){ 0 });
}

void shares_apply(uint32_t *seen)
{
	uint64_t common = lowest_ways(shareable.ways);

	if (*seen == LOAD(changes))
		return;
	lock(&shares_lock);
	*seen = changes;
	while (common & taken.ways)
		common &= common - 1;
	for (unsigned int index = 0; index < shareable.classes; index++) {
		uint64_t others = taken.bandwidth - shares[index].bandwidth;

		arch_set_class(index, shares[index].ways ?: common,
			       others ? whole_bandwidth - others : 0);
	}
	unlock(&shares_lock);
}
