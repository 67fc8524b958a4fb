/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lets root read an area's logs, queues and files while the program uses them. They appear in
 * /run/cloister/exports/CELL. Only what the program serves can be read while its cell runs.
 */
#pragma once

#include <caladan.h>

struct caladan_export;

/* One area of a cell can be exported. -ENOENT: the cell exports nothing, or this is no cell. */
int caladan_export_open(struct caladan_area *area, struct caladan_export **opened);
/*
 * Answers at most one request, and returns in how many microseconds to call it again: a tenth of a
 * second unless somebody is reading. Call it only where caladan_poll() may be called, since it may
 * do that too.
 */
uint64_t caladan_export_serve(struct caladan_export *export);
/* Before the area is closed. */
void caladan_export_close(struct caladan_export *export);

/*
 * Root shows a log as a file that begins with this. Then come words of 8 bytes. One that is 0 means
 * nothing. Any other is CALADAN_COPY_ENTRY plus an entry's size, and is followed by its bytes and
 * zeroes up to the next word. Numbers are little-endian.
 */
struct caladan_copy_header {
	char magic[8];
	uint32_t version;
	uint32_t kind; /* enum caladan_kind */
	uint64_t capacity;
	uint64_t head; /* the position of the first byte after this header */
};

#define CALADAN_COPY_MAGIC   "CALCOPY\n"
#define CALADAN_COPY_VERSION 1
#define CALADAN_COPY_ENTRY   (1ULL << 32)
