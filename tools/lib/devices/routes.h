/* SPDX-License-Identifier: GPL-2.0-only */
/* Root's end of each nic that is a link to root. */
#ifndef TOOLS_ROUTES_H
#define TOOLS_ROUTES_H

#include "control.h"

/* Brings the interfaces of a new cell up, and leads its addresses there. */
bool routes_add(struct control *control, const struct config *config, struct error *error);
/* Undoes what does not go away with the interfaces. */
void routes_remove(const struct config *config);
/* Ends forwarding on each of root's interfaces where no cell needs it any more. */
void routes_sweep(struct control *control);

#endif
