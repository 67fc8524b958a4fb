/* SPDX-License-Identifier: GPL-2.0-only */
/* Backups and traces on the disk: a magic text, the contents, and a CRC-32 of both. */
#ifndef STORE_TOOL_FILE_H
#define STORE_TOOL_FILE_H

#include <stdio.h>

#include "base/bytes.h"

#define FILE_MAGIC_SIZE 16

struct output {
	const char *path;
	FILE *file;
	uint32_t checksum;
};

/* The file gets its name only when it is whole, so an older one of that name is never hurt. */
struct output file_create(const char *path, const char *magic);
void file_put(struct output *output, const void *data, size_t length);
void file_finish(struct output *output);

/* Returns the contents, which have at least @least bytes. @kind is what a message calls it. */
struct bytes file_open(const char *path, const char *magic, size_t least, const char *kind);
void file_check(const char *path, struct bytes contents);

#endif
