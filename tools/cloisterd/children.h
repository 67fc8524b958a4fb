/* SPDX-License-Identifier: GPL-2.0-only */
/* What the worker of a cell that may have children does for it. */
#ifndef CLOISTERD_CHILDREN_H
#define CLOISTERD_CHILDREN_H

#include <cloister/link-requests.h>

#include "port.h"

#define MAX_UPLOADS (128 * MIB) /* a child's image and initrd together */

/* What the parent has given up. It is in the state file, and right after a kill at any point. */
struct ledger {
	uint64_t current;
	struct ledger_page {
		struct resources lent;
		/* Unless zeroes, a resize between these has begun and is not in `lent` yet. */
		struct resources before, wanted;
	} pages[2];
};

/* A file system that is mounted nowhere, for one child's files. */
struct nursery {
	int folder; /* -1 for none */
	uint64_t size;
	void *plan; /* the mapping behind the last nursery_prepare() */
};

struct parent {
	const char *name;
	struct control control, news;
	struct config config;
	struct ledger *ledger;
	struct nursery nursery;
	int64_t next_birth, next_repayment, upload_ends;
};

struct child {
	struct cell_name name;
	struct cloister_child description;
	struct resources loan;
};

/* children.c. Whatever comes from the request is checked here. */

bool parent_open(struct parent *parent, const char *name, struct ledger *ledger,
		 struct error *error);
/* Gives back what dead children had. Returns when to call again, as poll()'s time-out. */
int parent_attend(struct parent *parent);
/* `is_whole` tells whether their loans are sure to cover all the family's cells. */
size_t children_list(struct parent *parent, struct child children[MAX_CHILDREN], bool *is_whole);
bool child_find(struct parent *parent, const char name[CLOISTER_CHILD_NAME_SIZE],
		struct child *child, struct error *error);
/* The parent shrinks by what root holds for it. Returns 0 or a negative errno. */
int child_upload(struct parent *parent, enum cloister_child_part part, const void *bytes,
		 size_t size);
/* Drops what has been uploaded. The parent soon grows again. */
void child_abandon(struct parent *parent);
bool child_run(struct parent *parent, const struct cloister_requests_run_request *request,
	       struct error *error);
bool child_destroy(struct parent *parent, const struct child *child, struct error *error);

/* loans.c: resizes the parent so that it has given up at least this, and as little more as can be.
 */

bool loans_settle(struct parent *parent, struct resources needed, struct error *error);

/* nursery.c. The first two return 0 or a negative errno. */

int nursery_begin(struct nursery *nursery);
int nursery_add(struct nursery *nursery, enum cloister_child_part part, const void *bytes,
		size_t size);
/* What the parent pays for the uploads: their whole pages. */
uint64_t nursery_cost(const struct nursery *nursery);
/* Names what has been uploaded in the config. */
bool nursery_describe(const struct nursery *nursery, struct config *config, struct error *error);
/* As boot_prepare(), in a process that sees only the nursery, which is `context`. */
struct boot *nursery_prepare(void *context, const struct config *config,
			     const struct cell_cpus *cpus, struct error *error);
void nursery_end(struct nursery *nursery);

#endif
