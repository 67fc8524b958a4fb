/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings of root's own interfaces that forward for cells. The caller has the control's lock.
 */
#ifndef TOOLS_UPLINKS_H
#define TOOLS_UPLINKS_H

#include <net/if.h>

#include "util.h"

struct interface {
	char name[IF_NAMESIZE];
	unsigned int index; /* 0 if there is none */
};

/* These two leave the cause of a failure in errno. The table is one like "ipv4/conf". */
bool interface_set(const char *table, const struct interface *interface, const char *setting,
		   int value);
/* Turns forwarding on, having noted how things were. */
bool uplink_take(const struct interface *uplink);
/* Puts each back as it was, unless it is still needed. */
void uplinks_release(bool (*is_needed)(void *context, const struct interface *uplink),
		     void *context);

#endif
