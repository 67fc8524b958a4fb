/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cell can rewrite whatever lies in a writable share, or put a symbolic link in its place. So
 * nothing that any cell is made from may lie there, or be reached by way of it.
 */
#ifndef TOOLS_REACH_H
#define TOOLS_REACH_H

#include "control.h"

/* A resolved config, against its own shares. */
bool reach_check_own(const struct config *config, struct error *error);
/* Its files against the shares of the cells that exist, and its shares against their files. */
bool reach_check_cells(struct control *control, const struct config *config, struct error *error);
/* One absolute path against the shares of the cells that exist. */
bool reach_check_file(struct control *control, const char *path, struct error *error);

#endif
