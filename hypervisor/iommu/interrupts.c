// SPDX-License-Identifier: GPL-2.0-only
/* Hands out runs of the remapping table, and keeps each entry true to who owns its CPU. */
#include "core/cpu.h"
#include "iommu/iommu.h"

#define SHORTEST_RUN	8   /* AMD's tables are aligned to 128 bytes */
#define ALIASED_ENTRIES 512 /* the first so many are for sources that share an id */

#define MESSAGE_BASE_BITS	 MASK(31, 20)
#define MESSAGE_DESTINATION	 MASK(19, 12)
#define MESSAGE_DESTINATION_HIGH MASK(11, 5) /* KVM's extension, for APIC ids above 255 */
#define DATA_VECTOR		 MASK(7, 0)
#define DATA_NOT_A_VECTOR	 MASK(10, 9) /* any delivery mode but fixed and lowest priority */
#define DATA_LEVEL		 BIT(15)
#define FIRST_VECTOR		 16
#define NOBODY			 UINT32_MAX

static struct entry {
	struct interrupts *run; /* NULL where it is free */
	struct message wanted;
} * entries;
static uint32_t entry_count, entries_used; /* none from entries_used on has ever been */
static lock_t routes_lock;

_Static_assert(sizeof(struct entry) <= BYTES_PER_ENTRY / 2, "the loader reserves enough");

void interrupts_init(void)
{
	entry_count = interrupt_entries(&machine);
	entries = frames_take(&root_cell.frames, entry_count * sizeof(*entries));
}

static uint32_t destination(struct message message)
{
	uint32_t id = FIELD(message.address, MESSAGE_DESTINATION);

	if ((message.address & MESSAGE_BASE_BITS) != MESSAGE_BASE ||
	    message.data & DATA_NOT_A_VECTOR || FIELD(message.data, DATA_VECTOR) < FIRST_VECTOR)
		return NOBODY;
	if (message.address & MESSAGE_LOGICAL) /* a mask of the first cluster: take its first */
		return id ? (uint32_t)__builtin_ctz(id) : NOBODY;
	return FIELD(message.address, MESSAGE_DESTINATION_HIGH) << 8 | id;
}

static struct message apply(const struct interrupts *run, unsigned int index)
{
	struct message wanted = entries[run->first + index].wanted;
	struct route route = { .vector = wanted.data & DATA_VECTOR,
			       .apic_id = destination(wanted) };

	route.valid = run->owner != &pool && cpu_owned_by(run->owner, route.apic_id);
	route.level_triggered = run->owner == &root_cell && wanted.data & DATA_LEVEL;
	return iommu->route(run, index, route);
}

struct message interrupts_route(struct interrupts *run, unsigned int index, struct message wanted)
{
	struct message message = { 0 };

	lock(&routes_lock);
	if (index < run->count) {
		entries[run->first + index].wanted = wanted;
		message = apply(run, index);
	}
	unlock(&routes_lock);
	return message;
}

struct message interrupts_wanted(const struct interrupts *run, unsigned int index)
{
	return index < run->count ? entries[run->first + index].wanted : (struct message){ 0 };
}

void interrupts_give(struct interrupts *run, struct cell *owner)
{
	for (unsigned int index = 0; index < run->count; index++)
		if (entries[run->first + index].wanted.address ||
		    entries[run->first + index].wanted.data)
			interrupts_route(run, index, (struct message){ 0 });
	run->owner = owner;
}

void interrupts_recheck(uint32_t apic_id)
{
	/* Whoever holds the lock now may have seen the old owner; whoever takes it later has not.
	 */
	lock(&routes_lock);
	unlock(&routes_lock);
	for (uint32_t at = 0; at < entries_used; at += entries[at].run ? 1 : SHORTEST_RUN) {
		const struct interrupts *run = entries[at].run;

		if (run && destination(entries[at].wanted) == apic_id) {
			lock(&routes_lock);
			apply(run, at - run->first);
			unlock(&routes_lock);
		}
	}
}

static bool is_free(uint32_t first, uint32_t count)
{
	for (uint32_t at = first; at < first + count; at += SHORTEST_RUN)
		if (entries[at].run)
			return false;
	return true;
}

static void mark(uint32_t first, uint32_t count, struct interrupts *run)
{
	for (uint32_t at = first; at < first + count; at++)
		entries[at].run = run;
}

bool interrupts_open(struct interrupts *run, unsigned int count, bool aliased)
{
	uint32_t first = aliased ? 0 : ALIASED_ENTRIES,
		 end = aliased ? ALIASED_ENTRIES : entry_count;
	uint32_t length = SHORTEST_RUN;

	while (length < MIN(count, iommu->longest_run))
		length *= 2;
	if (run->count >= length)
		return true;
	interrupts_close(run);
	while (first + length <= end && !is_free(first, length))
		first += SHORTEST_RUN;
	if (first + length > end)
		return false;

	mark(first, length, run);
	entries_used = MAX(entries_used, first + length);
	run->first = first;
	run->count = length;
	run->table_first = aliased ? 0 : first;
	run->table_count = aliased ? ALIASED_ENTRIES : length;
	if (iommu->attach_interrupts)
		iommu->attach_interrupts(run);
	return true;
}

void interrupts_close(struct interrupts *run)
{
	if (!run->count)
		return;
	interrupts_give(run, run->owner);
	mark(run->first, run->count, NULL);
	run->count = 0;
	if (run->table_first &&
	    iommu->attach_interrupts) { /* others may still use a shared table */
		run->table_count = 0;
		iommu->attach_interrupts(run);
	}
}
