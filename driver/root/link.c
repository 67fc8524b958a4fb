// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making and breaking one link. Each step of making notes what it has done, so link_break() also
 * serves for a link that was refused half way. Nobody is told of a link until it is whole.
 */
#include "link.h"
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

/* A side without a claim has the other's address, but for these bits of the first byte. */
#define MAC_LOCAL      2
#define MAC_OTHER_SIDE 4

DEFINE_MUTEX(links_lock);

/* NOLINTBEGIN(bugprone-macro-parentheses): `side` is declared */
#define for_each_side(side, link) \
	for (struct side *side = (link)->sides; (side) < (link)->sides + LINK_SIDES; (side)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void link_free(struct kref *references)
{
	struct link *link = container_of(references, struct link, references);

	if (is_vmalloc_addr(link->end.memory))
		vunmap(link->end.memory);
	for (u64 i = 0; i < ARRAY_SIZE(link->pieces) && link->pieces[i]; i++)
		free_pages_exact(link->pieces[i], link_piece_size(link, i * CLOISTER_PAGE_SIZE));
	kfree(link);
}

void link_release(struct link *link)
{
	kref_put(&link->references, link_free);
}

static bool allocate_frames(struct link *link)
{
	if (!memory_can_keep(link->size))
		return false;
	for (u64 offset = 0; offset < link->size; offset += CLOISTER_PAGE_SIZE) {
		void *piece =
			alloc_pages_exact(link_piece_size(link, offset), GFP_GENTLE | __GFP_ZERO);

		if (!piece)
			return false;
		link->pieces[offset / CLOISTER_PAGE_SIZE] = piece;
		cond_resched();
	}
	return true;
}

static struct page *frame_of(const struct link *link, u64 offset)
{
	return virt_to_page(link->pieces[offset / CLOISTER_PAGE_SIZE] +
			    offset % CLOISTER_PAGE_SIZE);
}

static void *map_frames(const struct link *link)
{
	unsigned int count = link->size / PAGE_SIZE;
	struct page **frames;
	void *memory;

	if (link->size <= CLOISTER_PAGE_SIZE)
		return link->pieces[0];
	frames = kvmalloc_array(count, sizeof(struct page *), GFP_KERNEL);
	if (!frames)
		return NULL;
	for (unsigned int i = 0; i < count; i++)
		frames[i] = frame_of(link, i * PAGE_SIZE);
	memory = vmap(frames, count, VM_MAP, PAGE_KERNEL);
	kvfree(frames);
	return memory;
}

static void release_end(struct link_end *end)
{
	link_release(container_of(end, struct link, end));
}

static int add_roots_end(struct link *link)
{
	int error;

	link->end.link = link->sides[0].description;
	link->end.memory = map_frames(link);
	link->end.bell = &link->roots_bell;
	error = link->end.memory ? link_end_add(&link->end) : -ENOMEM;
	link->has_end = !error;
	if (link->has_end)
		kref_get(&link->references);
	return error;
}

static void name_unclaimed(struct side *side, const struct claim *others)
{
	char *name = side->description.name;

	if (!side->cell)
		strscpy(name, others->wants.name, CLOISTER_LINK_NAME_SIZE);
	else if (*others->wants.peer_name)
		strscpy(name, others->wants.peer_name, CLOISTER_LINK_NAME_SIZE);
	else /* a long cell's name is cut short */
		scnprintf(name, CLOISTER_LINK_NAME_SIZE, "%.*s.%s",
			  max(1, CLOISTER_LINK_NAME_SIZE - 2 - (int)strlen(others->wants.name)),
			  others->cell->name, others->wants.name);
}

static void describe(struct side *side, u64 serial, u32 ring_size)
{
	const struct side *other = other_side(side);
	const struct claim *claim = side->claim ?: other->claim;
	struct cloister_link *description = &side->description;
	bool peer_runs = !other->cell || other->cell->directory->running;

	description->protocol = claim->wants.protocol;
	description->serial = serial;
	description->size = side->link->size;
	description->ring_size = ring_size;
	description->side = side - side->link->sides;
	description->peer_state = peer_runs ? CLOISTER_PEER_RUNNING : CLOISTER_PEER_STOPPED;
	description->flags = claim->wants.flags;
	memcpy(description->mac, claim->wants.mac, sizeof(description->mac));
	strscpy(description->group, claim->wants.group, sizeof(description->group));
	strscpy(description->peer, other->cell ? other->cell->name : ROOT_NAME,
		sizeof(description->peer));
	if (side->claim) {
		strscpy(description->name, claim->wants.name, sizeof(description->name));
		return;
	}
	name_unclaimed(side, claim);
	description->flags &= ~CLOISTER_LINK_ONLY_NIC;
	if (description->protocol == CLOISTER_PROTOCOL_ETHERNET)
		description->mac[0] = (description->mac[0] ^ MAC_OTHER_SIDE) | MAC_LOCAL;
}

static struct link *link_new(struct claim *claim, struct cell *peer, struct claim *peers_claim)
{
	const struct claim *larger =
		peers_claim && peers_claim->wants.size > claim->wants.size ? peers_claim : claim;
	struct link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	kref_init(&link->references); /* link_break()'s */
	link->size = larger->wants.size;
	link->sides[0] = (struct side){ .link = link, .cell = peer, .claim = peers_claim };
	link->sides[1] = (struct side){ .link = link, .cell = claim->cell, .claim = claim };
	link->bells[0] = link->bells[1] = NO_BELL;
	estate->last_link_serial++;
	for_each_side(side, link) describe(side, estate->last_link_serial, larger->wants.ring_size);
	return link;
}

static bool has_entry(const struct side *side)
{
	return side->cell && side->cell->directory->sides[side->entry] == side;
}

static int enter(struct side *side, struct cloister_request *request, enum cloister_refusal if_full)
{
	int error = side->cell ? directory_enter(side, request) : 0;

	return error == -ENOSPC ? refuse(request, if_full, side->link->sides[1].claim->number)
				: error;
}

static int add_bell(struct side *ringer, struct cloister_request *request)
{
	const struct side *listener = other_side(ringer);
	struct link *link = ringer->link;
	u32 *word = listener->cell ? &listener->cell->directory->bells->links[listener->entry]
				   : &link->roots_bell;
	bool from_user = ringer->cell && ringer->cell->directory->rings_from_user;
	int bell = bell_new(request, ringer->cell, listener->cell, word,
			    from_user ? CLOISTER_BELL_USER : 0);

	if (bell == -ENOSPC)
		return refuse(request, CLOISTER_REFUSAL_NO_BELLS, link->sides[1].claim->number);
	if (bell < 0)
		return bell;
	link->bells[ringer->description.side] = bell;
	ringer->description.bell = bell;
	return 0;
}

static int build(struct link *link, struct cloister_request *request)
{
	struct side *peer = &link->sides[0], *own = &link->sides[1];

	if (peer->cell && !peer->claim && claims_have_name(peer->cell, peer->description.name))
		return refuse(request, CLOISTER_REFUSAL_PEER_NAME_TAKEN, own->claim->number);
	if (!allocate_frames(link))
		return refuse(request, CLOISTER_REFUSAL_NO_LINK_MEMORY, own->claim->number);
	return enter(own, request, CLOISTER_REFUSAL_LINKS_FULL) ?:
	       enter(peer, request, CLOISTER_REFUSAL_PEER_FULL) ?:
	       add_bell(own, request) ?:
	       add_bell(peer, request) ?:
	       peer->cell ? 0 : add_roots_end(link);
}

int link_make(struct claim *claim, struct cell *peer, struct claim *peers_claim,
	      struct cloister_request *request)
{
	struct link *link = link_new(claim, peer, peers_claim);
	int error;

	if (!link)
		return -ENOMEM;
	directory_sweep();
	error = build(link, request);
	if (error) {
		link_break(link);
		return error;
	}
	for_each_side(side, link)
	{
		if (side->claim)
			side->claim->link = link;
		if (side->cell)
			directory_publish(side);
	}
	return 0;
}

void side_set_peer_state(struct side *side, enum cloister_peer_state state)
{
	side->description.peer_state = state;
	if (has_entry(side))
		directory_publish(side);
	else if (!side->cell && side->link->has_end)
		link_end_set_peer_state(&side->link->end, state);
}

void link_break(struct link *link)
{
	for_each_side(side, link)
	{
		side_set_peer_state(side, CLOISTER_PEER_GONE);
		if (side->claim)
			side->claim->link = NULL;
		side->claim = NULL;
	}
	bell_end(&link->bells[0]);
	bell_end(&link->bells[1]);
	if (link->has_end) {
		/* Only now, since the end may be older than this module. */
		link->end.release = release_end;
		link->end.owner = THIS_MODULE;
		link_end_remove(&link->end);
	}
	for_each_side(side, link)
	{
		if (has_entry(side))
			directory_leave(side);
	}
	link_release(link);
}
