// SPDX-License-Identifier: GPL-2.0-only
/* Keys are known by their hashes, in any database. Two that share a slot only wait needlessly. */
#include "data/hash.h"
#include "tool/order.h"
#include "tool/shapes.h"

#define SLOTS	    (1 << 18)
#define COPY_STRIDE 7919

struct latest {
	uint64_t number, elsewhere; /* the latest of all, and on another connection than that */
	unsigned int connection;
};

static struct slot {
	struct latest write, use;
} slots[SLOTS], whole_store; /* which every request reads, and FLUSHALL writes */

static uint64_t not_on(const struct latest *latest, unsigned int connection)
{
	return latest->connection == connection ? latest->elsewhere : latest->number;
}

static void note(struct latest *latest, uint64_t number, unsigned int connection)
{
	*latest = (struct latest){ number, not_on(latest, connection), connection };
}

static uint64_t use(struct slot *slot, bool writes, uint64_t number, unsigned int connection)
{
	uint64_t awaited = not_on(writes ? &slot->use : &slot->write, connection);

	note(&slot->use, number, connection);
	if (writes)
		note(&slot->write, number, connection);
	return awaited;
}

uint64_t order_add(uint64_t number, struct bytes events, unsigned int copy, unsigned int connection)
{
	struct trace_event event;
	struct bytes text;
	uint64_t last = 0;

	while (trace_take(&events, &event, &text)) {
		struct traced_command traced = trace_parse(text);
		struct shape shape = shape_of(&traced);
		uint64_t awaited = use(&whole_store, shape.sweeps, number, connection);

		last = MAX(last, awaited);
		for_each_key(i, shape) {
			size_t index = (hash_of(traced.arguments[i]) + copy * COPY_STRIDE) % SLOTS;

			awaited = use(&slots[index], traced.command->flags & WRITES, number,
				      connection);
			last = MAX(last, awaited);
		}
	}
	return last;
}
