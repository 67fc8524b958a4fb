/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads and writes the archives of a core cell, which are uncompressed cpio of the "newc" format.
 */
#ifndef TOOLS_CPIO_H
#define TOOLS_CPIO_H

#include <sys/stat.h>

#include "buffer.h"
#include "image.h"

bool cpio_check(const struct image *archive, struct error *error);
/* Whether it has a regular file of that name. A leading "./" or "/" counts for nothing. */
bool cpio_holds(const struct image *archive, const char *name);
/* That file's bytes, in the archive. They are NULL if there is none. */
struct image cpio_find(const struct image *archive, const char *name);
/* Takes the mode and the time from `status`. */
void cpio_append(struct buffer *archive, const char *name, const struct stat *status,
		 const void *bytes, size_t size);
void cpio_end(struct buffer *archive);

#endif
