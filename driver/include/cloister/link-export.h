/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What root can ask about a cell's logs, queues and files, over its link of
 * CLOISTER_PROTOCOL_EXPORT. The cell answers in order, and puts lists and bytes at the start of the
 * link's buffers. It looks for requests by itself, so that it needs no bell. No call changes
 * anything, and the cell keeps nothing for root between two.
 *
 * A path is like "/logs/events" or "/files/a/b".
 *
 * `list` gives as many entries as fit. Root begins with a `cursor` of 0, and goes on with the one
 * in the reply until that is 0 again.
 *
 * `read_file` gives fewer bytes than asked only at the file's end. `read_log` gives the log's bytes
 * from the position `start` on, with zeroes for all but its entries, and may give fewer or none.
 * Its `boundary` is the log's head at first, and after that the last reply's. Both fail with ESTALE
 * once the `identity` has passed away.
 */
#pragma once

#include <cloister/typed-calls.h>

#define CLOISTER_EXPORT_LINK	    "export"
#define CLOISTER_EXPORT_BUFFER_SIZE 0x20000U
#define CLOISTER_EXPORT_PATH_SIZE   4096 /* with the terminator, like the next */
#define CLOISTER_EXPORT_NAME_SIZE   256

enum cloister_export_kind {
	CLOISTER_EXPORT_FILE, /* or a folder or a symbolic link, as its mode says */
	CLOISTER_EXPORT_LOG,
	CLOISTER_EXPORT_QUEUE,
};

struct cloister_export_facts {
	uint32_t kind, mode;
	uint64_t identity;
	uint64_t size;	   /* of a log: from its head to its durable end */
	uint64_t modified; /* nanoseconds since 1970; 0 if it keeps no time */
	uint64_t head, capacity;
};

struct cloister_export_entry {
	uint32_t mode;
	char name[CLOISTER_EXPORT_NAME_SIZE];
};

// clang-format off
#define CLOISTER_EXPORT_CALLS(CALL, p) \
	CALL(p, 1, find, (char path[CLOISTER_EXPORT_PATH_SIZE];), \
	     (struct cloister_export_facts facts;)) \
	CALL(p, 2, list, (uint64_t cursor; char path[CLOISTER_EXPORT_PATH_SIZE];), \
	     (uint64_t cursor, count;)) \
	CALL(p, 3, read_file, (uint64_t identity, offset, size;), (uint64_t size;)) \
	CALL(p, 4, read_log, \
	     (uint64_t identity, boundary, start, size; char name[CLOISTER_EXPORT_NAME_SIZE];), \
	     (uint64_t boundary, size;))
// clang-format on

CLOISTER_DECLARE_CALLS(cloister_export, CLOISTER_EXPORT_CALLS)
