// SPDX-License-Identifier: GPL-2.0-only
/* The links that cells ask for, and the requests of <cloister/links.h>. */
#include "link.h"
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define NAME_PUNCTUATION "_-.,+@"

/* A name ends up in a path. */
static bool is_name(const char *name, size_t room)
{
	if (strnlen(name, room) == room || (*name && !isalnum(*name)))
		return false;
	for (; *name; name++) {
		if (!isascii(*name) || !(isalnum(*name) || strchr(NAME_PUNCTUATION, *name)))
			return false;
	}
	return true;
}

static bool has_valid_names(const struct cloister_link_claim *wants)
{
	return *wants->name && is_name(wants->name, sizeof(wants->name)) && *wants->peer &&
	       is_name(wants->peer, sizeof(wants->peer)) &&
	       is_name(wants->peer_name, sizeof(wants->peer_name)) &&
	       is_name(wants->group, sizeof(wants->group));
}

static bool is_valid(const struct cell *cell, const struct cloister_link_claim *wants)
{
	bool joins_cells = wants->protocol == CLOISTER_PROTOCOL_USER ||
			   wants->protocol == CLOISTER_PROTOCOL_ETHERNET;

	return has_valid_names(wants) && strcmp(wants->peer, cell->name) != 0 &&
	       wants->protocol != CLOISTER_PROTOCOL_NONE &&
	       (joins_cells || !strcmp(wants->peer, ROOT_NAME)) &&
	       !(wants->flags & ~(CLOISTER_LINK_READ_ONLY | CLOISTER_LINK_ONLY_NIC)) &&
	       is_power_of_2(wants->ring_size) && wants->ring_size >= CLOISTER_FRAME_SIZE &&
	       wants->size % CLOISTER_FRAME_SIZE == 0 &&
	       wants->size >= cloister_ring_extent(wants->ring_size) &&
	       wants->size <= CLOISTER_MAX_LINK_SIZE;
}

static struct claim *find_claim(const struct cell *cell, const char *name)
{
	struct claim *claim;

	list_for_each_entry(claim, &estate->claims, all) {
		if (claim->cell == cell && !strcmp(claim->wants.name, name))
			return claim;
	}
	return NULL;
}

static struct side *live_side(const struct cell *cell, unsigned int entry)
{
	struct side *side = cell->directory->sides[entry];

	return side && !side_is_gone(side) ? side : NULL;
}

static struct side *find_side(const struct cell *cell, const char *name)
{
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		struct side *side = live_side(cell, entry);

		if (side && !strcmp(side->description.name, name))
			return side;
	}
	return NULL;
}

bool claims_have_name(const struct cell *cell, const char *name)
{
	return find_claim(cell, name) || find_side(cell, name);
}

static unsigned int count_claims(const struct cell *cell)
{
	const struct claim *claim;
	unsigned int count = 0;

	list_for_each_entry(claim, &estate->claims, all)
		count += claim->cell == cell;
	return count;
}

static struct claim *claim_new(struct cell *cell, const struct cloister_link_claim *wants,
			       u32 number, struct cloister_request *request)
{
	struct claim *claim;

	if (!is_valid(cell, wants))
		return ERR_PTR(-EINVAL);
	if (claims_have_name(cell, wants->name))
		return ERR_PTR(refuse(request, CLOISTER_REFUSAL_LINK_NAME_TAKEN, number));
	if (count_claims(cell) == CLOISTER_MAX_LINKS)
		return ERR_PTR(refuse(request, CLOISTER_REFUSAL_LINKS_FULL, number));
	claim = kmalloc(sizeof(*claim), GFP_KERNEL);
	if (!claim)
		return ERR_PTR(-ENOMEM);
	*claim = (struct claim){ .cell = cell, .wants = *wants, .number = number };
	list_add_tail(&claim->all, &estate->claims);
	return claim;
}

static void claim_free(struct claim *claim)
{
	if (!claim)
		return;
	list_del(&claim->all);
	kfree(claim);
}

static bool waits_for(const struct claim *claim, const struct cell *cell)
{
	return !claim->link && !strcmp(claim->wants.peer, cell->name);
}

static bool could_pair(const struct claim *claim, const struct claim *other)
{
	return other && waits_for(claim, other->cell) && waits_for(other, claim->cell) &&
	       claim->wants.protocol == other->wants.protocol;
}

/* Namesakes pair up first, and the rest in their order. */
static struct claim *find_partner(const struct claim *claim, const struct cell *peer)
{
	struct claim *other = find_claim(peer, claim->wants.name);

	if (could_pair(claim, other))
		return other;
	list_for_each_entry(other, &estate->claims, all) {
		if (other->cell == peer && could_pair(claim, other) &&
		    !could_pair(other, find_claim(claim->cell, other->wants.name)))
			return other;
	}
	return NULL;
}

/* Gives the claim its link, unless it has to wait. */
static int fulfil(struct claim *claim, struct cloister_request *request)
{
	struct cell *peer;
	int error;

	if (!strcmp(claim->wants.peer, ROOT_NAME))
		return link_make(claim, NULL, NULL, request);
	peer = registry_find(claim->wants.peer);
	if (!peer)
		return 0;
	error = link_make(claim, peer, find_partner(claim, peer), request);
	cell_put(peer);
	return error;
}

/* What another cell asks for does not stand in the way of a new one. */
static void fulfil_others(struct cell *cell)
{
	struct claim *claim;

	list_for_each_entry(claim, &estate->claims, all) {
		struct cloister_request request;
		int error;

		if (!waits_for(claim, cell))
			continue;
		request = (struct cloister_request){};
		error = link_make(claim, cell, NULL, &request);
		if (error)
			pr_warn("cannot make link \"%s\" of cell \"%s\": error %d, refusal %#x\n",
				claim->wants.name, claim->cell->name, error, request.refusal);
	}
}

static int add_claims(struct cell *cell, const struct cloister_link_claim *wants, u32 count,
		      struct cloister_request *request)
{
	struct claim *claim;

	for (u32 number = 0; number < count; number++) {
		claim = claim_new(cell, &wants[number], number, request);
		if (IS_ERR(claim))
			return (int)PTR_ERR(claim);
	}
	list_for_each_entry(claim, &estate->claims, all) {
		int error = claim->cell == cell ? fulfil(claim, request) : 0;

		if (error)
			return error;
	}
	fulfil_others(cell);
	return 0;
}

int links_give(struct cell *cell, struct cloister_create_request *create)
{
	struct cloister_link_claim *wants;
	int error;

	if (create->links.count > CLOISTER_MAX_LINKS)
		return -E2BIG;
	wants = memdup_user(u64_to_user_ptr(create->links.address),
			    create->links.count * sizeof(*wants));
	if (IS_ERR(wants))
		return (int)PTR_ERR(wants);
	mutex_lock(&links_lock);
	error = directory_give(cell, &create->request);
	if (!error) {
		cell->directory->rings_from_user = create->flags & CLOISTER_CREATE_USER_BELLS;
		error = add_claims(cell, wants, create->links.count, &create->request);
	}
	mutex_unlock(&links_lock);
	kfree(wants);
	return error;
}

void links_take_back(struct cell *cell)
{
	struct claim *claim, *next;

	if (!cell->directory)
		return;
	mutex_lock(&links_lock);
	cell->directory->running = false;
	directory_sweep();
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		if (live_side(cell, entry))
			link_break(live_side(cell, entry)->link);
	}
	list_for_each_entry_safe(claim, next, &estate->claims, all) {
		if (claim->cell == cell)
			claim_free(claim);
	}
	directory_take_back(cell);
	mutex_unlock(&links_lock);
}

void links_set_running(struct cell *cell, bool running)
{
	struct directory *directory = cell->directory;

	mutex_lock(&links_lock);
	directory->running = running;
	if (!running) {
		memset(directory->bells, 0, CLOISTER_FRAME_SIZE);
		directory_sweep();
	}
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		if (live_side(cell, entry))
			side_set_peer_state(other_side(directory->sides[entry]),
					    running ? CLOISTER_PEER_RUNNING
						    : CLOISTER_PEER_STOPPED);
	}
	mutex_unlock(&links_lock);
}

static int add_link(struct cell *cell, struct cloister_link_request *add)
{
	struct claim *claim = claim_new(cell, &add->claim, 0, &add->request);
	int error;

	if (IS_ERR(claim))
		return (int)PTR_ERR(claim);
	error = fulfil(claim, &add->request);
	if (error)
		claim_free(claim);
	return error;
}

static int remove_link(struct cell *cell, struct cloister_link_request *remove)
{
	const char *name = remove->claim.name;
	struct claim *claim, *peers_claim = NULL;
	struct side *side;

	if (!is_name(name, sizeof(remove->claim.name)) || !claims_have_name(cell, name))
		return refuse(&remove->request, CLOISTER_REFUSAL_NO_LINK, 0);
	claim = find_claim(cell, name);
	side = find_side(cell, name);
	if (side) {
		peers_claim = other_side(side)->claim;
		link_break(side->link);
	}
	claim_free(claim);
	claim_free(peers_claim);
	return 0;
}

int links_change(struct cell *cell, unsigned int command, struct cloister_link_request *change)
{
	int error = cell_lock(cell, &pool_lock, &change->request);

	if (error)
		return error;
	pool_mark(); /* it may take a page for tables, from any NUMA node */
	mutex_lock(&links_lock);
	error = (command == CLOISTER_LINK_ADD ? add_link : remove_link)(cell, change);
	mutex_unlock(&links_lock);
	mutex_unlock(&pool_lock);
	events_announce();
	return error;
}

static void report_side(const struct side *side, struct cloister_link_status *status)
{
	status->end = side->description;
	strscpy(status->peer_name, other_side(side)->description.name, sizeof(status->peer_name));
	if (side->link->has_end)
		strscpy(status->interface, link_interface_name(&side->link->end),
			sizeof(status->interface));
}

static void report_waiting(const struct cloister_link_claim *wants, struct cloister_link *end)
{
	end->protocol = wants->protocol;
	end->size = wants->size;
	end->ring_size = wants->ring_size;
	end->peer_state = CLOISTER_PEER_GONE;
	memcpy(end->mac, wants->mac, sizeof(end->mac));
	strscpy(end->name, wants->name, sizeof(end->name));
	strscpy(end->group, wants->group, sizeof(end->group));
	strscpy(end->peer, wants->peer, sizeof(end->peer));
}

/* Fills as many as there is room for, and returns how many there are. */
static size_t report(const struct cell *cell, struct cloister_link_status *statuses, size_t room)
{
	const struct claim *claim;
	size_t count = 0;

	for (unsigned int entry = 0; cell && cell->directory && entry < CLOISTER_MAX_LINKS;
	     entry++) {
		if (live_side(cell, entry) && count++ < room)
			report_side(live_side(cell, entry), &statuses[count - 1]);
	}
	list_for_each_entry(claim, &estate->claims, all) {
		if (!cell && claim->link && claim->link->has_end && count++ < room)
			report_side(&claim->link->sides[0], &statuses[count - 1]);
		else if (claim->cell == cell && !claim->link && count++ < room)
			report_waiting(&claim->wants, &statuses[count - 1].end);
	}
	return count;
}

int links_list(const struct cell *cell, struct cloister_list_request *list)
{
	size_t room = min_t(u64, list->items.count, CLOISTER_MAX_BELLS);
	struct cloister_link_status *statuses = kvcalloc(room, sizeof(*statuses), GFP_KERNEL);
	unsigned long uncopied;

	if (!statuses)
		return -ENOMEM;
	mutex_lock(&links_lock);
	list->items.count = report(cell, statuses, room);
	mutex_unlock(&links_lock);
	uncopied = copy_to_user(u64_to_user_ptr(list->items.address), statuses,
				min_t(u64, room, list->items.count) * sizeof(*statuses));
	kvfree(statuses);
	return uncopied ? -EFAULT : 0;
}
