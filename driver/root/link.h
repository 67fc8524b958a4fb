/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Links as root makes them. All of this is under links_lock, which comes after pool_lock and a
 * cell's other locks. Links are made and broken under pool_lock too, which keeps both cells there.
 */
#ifndef CLOISTER_DRIVER_LINK_H
#define CLOISTER_DRIVER_LINK_H

#include "cell.h"
#include "../link/end.h"
#include <cloister/links.h>

#define LINK_SIDES 2
#define NO_BELL	   (-1)

struct claim {
	struct list_head all;
	struct cell *cell;
	struct cloister_link_claim wants;
	u32 number;	   /* in the request that brought it */
	struct link *link; /* NULL while it waits for its peer */
};

/* A cell's side lasts until the cell has let go of the frames, which may be long after the link. */
struct side {
	struct link *link;
	struct cell *cell;   /* NULL for root */
	struct claim *claim; /* NULL if only the other side asked */
	struct cloister_link description;
	unsigned int entry;
	u64 granted; /* bytes */
	struct list_head lingering;
};

struct link {
	struct kref references; /* one for each side that has the frames */
	u64 size;
	void *pieces[CLOISTER_MAX_LINK_SIZE / CLOISTER_PAGE_SIZE];
	struct side sides[LINK_SIDES];
	int bells[LINK_SIDES]; /* by who rings */

	/* If side 0 is root's. */
	struct link_end end;
	bool has_end;
	u32 roots_bell;
};

struct directory {
	struct cloister_directory *entries;
	struct cloister_bells *bells;
	unsigned int grants; /* how many of those two are in force */
	bool running, rings_from_user;
	struct side *sides[CLOISTER_MAX_LINKS];
};

extern struct mutex links_lock;

static inline struct side *other_side(const struct side *side)
{
	return &side->link->sides[side == &side->link->sides[0]];
}

static inline bool side_is_gone(const struct side *side)
{
	return side->description.peer_state == CLOISTER_PEER_GONE;
}

static inline u64 link_piece_size(const struct link *link, u64 offset)
{
	return min(link->size - offset, CLOISTER_PAGE_SIZE);
}

/* link.c */

/* Joins a claim to a cell, or with NULL to root. That cell's own claim may be NULL. */
int link_make(struct claim *claim, struct cell *peer, struct claim *peers_claim,
	      struct cloister_request *request);
/* Its claims wait again. */
void link_break(struct link *link);
void link_release(struct link *link);
void side_set_peer_state(struct side *side, enum cloister_peer_state state);

/* claims.c */

/* Does the cell have a link or a claim of that name? */
bool claims_have_name(const struct cell *cell, const char *name);

/* directory.c */

/* Returns the bell's number, or a negative errno: -ENOSPC if there is none. */
int bell_new(struct cloister_request *request, const struct cell *ringer,
	     const struct cell *listener, const u32 *word, u32 flags);
void bell_end(int *bell);
int directory_give(struct cell *cell, struct cloister_request *request);
/* The cell has stopped, and has no links. */
void directory_take_back(struct cell *cell);
/* Finds the side an entry and addresses, and grants it the frames. -ENOSPC if there are none. */
int directory_enter(struct side *side, struct cloister_request *request);
/* Shows the cell the side's description. */
void directory_publish(const struct side *side);
/* Takes the entry and the frames back, as soon as the cell does not hold them. */
void directory_leave(struct side *side);
/* Takes back what cells have let go of by now. */
void directory_sweep(void);

#endif
