/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The entries of the files' log. Each states what holds from then on, whatever came before it, so
 * the log can lose its start once all that is still true of that has been said again.
 */
#pragma once

#include <stdint.h>

#define FILES_VERSION 1
#define TOP_FOLDER    0
#define LARGEST_PIECE 0x10000 /* of a file, in one entry */

enum change_type {
	/* The file has this name and these attributes, and no bytes beyond `size`. */
	CHANGE_FILE = 1,
	/* It has these bytes at `offset`, and is at least long enough for them. */
	CHANGE_BYTES,
	CHANGE_REMOVE,
};

/* The name or the bytes follow. */
struct change {
	uint8_t version;
	uint8_t type;
	uint16_t mode;
	uint32_t file;
	uint32_t folder;
	uint32_t replaced; /* a file that is removed in the same step, or 0 */
	union {
		uint64_t size;
		uint64_t offset;
	};
	uint64_t modified;
};

_Static_assert(sizeof(struct change) == 32, "on the disk");
