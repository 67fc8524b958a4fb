/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks into the initrd of a core cell, an uncompressed cpio archive of the "newc" format. */
#ifndef TOOLS_CPIO_H
#define TOOLS_CPIO_H

#include "image.h"

bool cpio_check(const struct image *archive, struct error *error);
/* Whether it has a regular file of that name. A leading "./" or "/" counts for nothing. */
bool cpio_holds(const struct image *archive, const char *name);

#endif
