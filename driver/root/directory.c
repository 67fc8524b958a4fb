// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell's directory of links and its page of bells, and the grants behind the entries.
 *
 * The cell can write only the bells. By `held` it can keep at most its own entries and addresses,
 * with their frames, from being used again.
 */
#include "link.h"
#include <linux/slab.h>

#define SWEEP_MS   200
#define ROOTS_BELL 0 /* lent to whichever word root has news for */

static u32 id_of(const struct cell *cell)
{
	return cell ? cell->id : CLOISTER_ROOT_ID;
}

/* In turn, so that a cell that has yet to learn of a link's end does not ring the next link. */
int bell_new(struct cloister_request *request, const struct cell *ringer,
	     const struct cell *listener, const u32 *word, u32 flags)
{
	int bell = find_next_zero_bit(estate->bells, CLOISTER_MAX_BELLS, estate->last_bell + 1);
	int error;

	if (bell == CLOISTER_MAX_BELLS)
		bell = find_next_zero_bit(estate->bells, CLOISTER_MAX_BELLS, ROOTS_BELL + 1);
	if (bell == CLOISTER_MAX_BELLS)
		return -ENOSPC;
	estate->last_bell = bell;
	error = hypervisor_ask(request, HYPERCALL(SET_BELL, bell, id_of(ringer), id_of(listener),
						  hypervisor_buffer(word) | flags));
	if (!error)
		__set_bit(bell, estate->bells);
	return error ?: bell;
}

void bell_end(int *bell)
{
	if (*bell >= 0 && hypervisor_tell(HYPERCALL(SET_BELL, *bell)))
		__clear_bit(*bell, estate->bells);
	*bell = NO_BELL;
}

static int grant(struct cell *cell, struct cloister_request *request, struct cloister_grant what)
{
	struct cloister_grant *copy = kmemdup(&what, sizeof(what), GFP_KERNEL);
	int error = -ENOMEM;

	if (copy)
		error = cell_extend(cell, request,
				    HYPERCALL(CELL_GRANT, cell->id, hypervisor_buffer(copy)));
	kfree(copy);
	return error;
}

int directory_give(struct cell *cell, struct cloister_request *request)
{
	struct directory *directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	int error;

	if (!directory)
		return -ENOMEM;
	cell->directory = directory;
	directory->entries = alloc_pages_exact(CLOISTER_DIRECTORY_SIZE, GFP_GENTLE | __GFP_ZERO);
	directory->bells = alloc_pages_exact(CLOISTER_FRAME_SIZE, GFP_GENTLE | __GFP_ZERO);
	if (!directory->entries || !directory->bells)
		return -ENOMEM;

	error = grant(cell, request,
		      (struct cloister_grant){ hypervisor_buffer(directory->entries),
					       CLOISTER_DIRECTORY_ADDRESS,
					       CLOISTER_DIRECTORY_SIZE });
	if (error)
		return error;
	directory->grants++;
	error = grant(cell, request,
		      (struct cloister_grant){ hypervisor_buffer(directory->bells),
					       CLOISTER_BELLS_ADDRESS, CLOISTER_FRAME_SIZE,
					       CLOISTER_GRANT_WRITE });
	directory->grants += !error;
	return error;
}

static bool revoke(const struct cell *cell, gpa_t address)
{
	return hypervisor_tell(HYPERCALL(CELL_REVOKE, cell->id, address));
}

void directory_take_back(struct cell *cell)
{
	struct directory *directory = cell->directory;

	if (directory->bells && (directory->grants < 2 || revoke(cell, CLOISTER_BELLS_ADDRESS)))
		free_pages_exact(directory->bells, CLOISTER_FRAME_SIZE);
	if (directory->entries && (!directory->grants || revoke(cell, CLOISTER_DIRECTORY_ADDRESS)))
		free_pages_exact(directory->entries, CLOISTER_DIRECTORY_SIZE);
	kfree(directory);
	cell->directory = NULL;
}

/* The lowest that are free, or 0. A link of a page or more is aligned, to be mapped by pages. */
static gpa_t find_addresses(const struct directory *directory, u64 size)
{
	u64 alignment = size < CLOISTER_PAGE_SIZE ? CLOISTER_FRAME_SIZE : CLOISTER_PAGE_SIZE;
	gpa_t address = CLOISTER_FIRST_LINK;

	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS;) {
		const struct side *side = directory->sides[entry++];
		const struct cloister_link *taken = side ? &side->description : NULL;

		if (taken && address < taken->address + taken->size &&
		    taken->address < address + size) {
			address = ALIGN(taken->address + taken->size, alignment);
			entry = 0;
		}
	}
	return address + size <= CLOISTER_CONSOLE_ADDRESS ? address : 0;
}

static int grant_frames(struct side *side, struct cloister_request *request)
{
	const struct link *link = side->link;

	while (side->granted < link->size) {
		struct cloister_grant piece = {
			.from = hypervisor_buffer(link->pieces[side->granted / CLOISTER_PAGE_SIZE]),
			.to = side->description.address + side->granted,
			.size = link_piece_size(link, side->granted),
			.rights = CLOISTER_GRANT_WRITE,
		};
		int error = grant(side->cell, request, piece);

		if (error)
			return error;
		side->granted += piece.size;
	}
	return 0;
}

int directory_enter(struct side *side, struct cloister_request *request)
{
	struct directory *directory = side->cell->directory;
	gpa_t address = find_addresses(directory, side->link->size);
	unsigned int entry = 0;

	while (entry < CLOISTER_MAX_LINKS && directory->sides[entry])
		entry++;
	if (!address || entry == CLOISTER_MAX_LINKS)
		return -ENOSPC;

	kref_get(&side->link->references);
	directory->sides[entry] = side;
	WRITE_ONCE(directory->bells->links[entry], 0);
	side->entry = entry;
	side->description.address = address;
	return grant_frames(side, request);
}

static void notify(const struct cell *cell, const u32 *word)
{
	if (!READ_ONCE(*word))
		return;
	hypervisor_tell(HYPERCALL(SET_BELL, ROOTS_BELL, CLOISTER_ROOT_ID, cell->id,
				  hypervisor_buffer(word)));
	hypervisor_tell(HYPERCALL(RING, ROOTS_BELL));
	hypervisor_tell(HYPERCALL(SET_BELL, ROOTS_BELL));
}

static void write_entry(const struct side *side, struct cloister_link description)
{
	struct directory *directory = side->cell->directory;
	struct cloister_link *entry = &directory->entries->links[side->entry];
	u64 changes = directory->entries->changes + 1;

	description.changes = entry->changes + 1;
	WRITE_ONCE(entry->changes, description.changes);
	smp_wmb();
	*entry = description;
	smp_store_release(&entry->changes, description.changes + 1);
	smp_store_mb(directory->entries->changes, changes); /* before any of the bells is read */
	notify(side->cell, &directory->bells->directory);
	notify(side->cell, &directory->bells->links[side->entry]);
}

void directory_publish(const struct side *side)
{
	write_entry(side, side->description);
}

static bool is_held(const struct side *side)
{
	const struct directory *directory = side->cell->directory;

	return directory->running &&
	       READ_ONCE(directory->bells->held[side->entry]) == side->description.serial;
}

static void reclaim(struct side *side)
{
	struct directory *directory = side->cell->directory;
	bool revoked = true;

	write_entry(side, (struct cloister_link){});
	for (u64 offset = 0; offset < side->granted; offset += CLOISTER_PAGE_SIZE)
		revoked &= revoke(side->cell, side->description.address + offset);
	directory->sides[side->entry] = NULL;
	list_del(&side->lingering);
	if (revoked)
		link_release(side->link);
}

static void sweep_later(struct work_struct *work)
{
	mutex_lock(&links_lock);
	directory_sweep();
	mutex_unlock(&links_lock);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep_later);

/* Letting go is a store, which tells root nothing, so it looks again while any side lingers. */
void directory_sweep(void)
{
	struct side *side, *next;

	list_for_each_entry_safe(side, next, &estate->lingering, lingering) {
		if (!is_held(side))
			reclaim(side);
	}
	if (!list_empty(&estate->lingering))
		queue_delayed_work(system_unbound_wq, &sweep_work, msecs_to_jiffies(SWEEP_MS));
}

void directory_leave(struct side *side)
{
	list_add_tail(&side->lingering, &estate->lingering);
	directory_sweep();
}

int links_start(void)
{
	sweep_later(NULL);
	return 0;
}

void links_stop(void)
{
	cancel_delayed_work_sync(&sweep_work);
}
