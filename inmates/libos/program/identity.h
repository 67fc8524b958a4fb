/* SPDX-License-Identifier: BSD-2-Clause */
/* Who a thread says that it is. Nothing is kept from any user: the cell is the boundary. */
#ifndef LIBOS_IDENTITY_H
#define LIBOS_IDENTITY_H

#include "base/base.h"

#define MAX_GROUPS 64

struct ids {
	uint32_t real, effective, saved;
};

/* Bits by CAP_*. */
struct capabilities {
	uint64_t not_effective, not_permitted, out_of_bounds, inheritable;
	bool kept; /* when it stops being root */
};

/* All zeroes is root. */
struct identity {
	struct ids user, group;
	struct capabilities capabilities;
	uint32_t group_count, groups[MAX_GROUPS];
};

bool identity_may(const struct identity *identity, int capability);
/* After a change of its user ids, and after execve(). */
void capabilities_follow(struct identity *identity, struct ids old);
void capabilities_reset(struct identity *identity);
/* prctl()'s requests for PR_*_KEEPCAPS and PR_CAPBSET_*. */
long capabilities_control(int request, uint64_t value);

#endif
