/* SPDX-License-Identifier: BSD-2-Clause */
/* Who a thread says that it is. Nothing is kept from any user: the cell is the boundary. */
#ifndef LIBOS_IDENTITY_H
#define LIBOS_IDENTITY_H

#include "base/base.h"

#define MAX_GROUPS 64

struct ids {
	uint32_t real, effective, saved;
};

/* All zeroes is root. */
struct identity {
	struct ids user, group;
	uint32_t group_count, groups[MAX_GROUPS];
};

#endif
