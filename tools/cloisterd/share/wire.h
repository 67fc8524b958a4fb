/* SPDX-License-Identifier: GPL-2.0-only */
/* 9P2000.L's numbers and fields, as in Linux's include/net/9p/9p.h. All is little-endian, like us.
 */
#ifndef CLOISTERD_SHARE_WIRE_H
#define CLOISTERD_SHARE_WIRE_H

#include <string.h>

#include "util.h"

#define P9_DIALECT  "9P2000.L"
#define P9_MAX_WALK 16

/* Of requests. A reply's type is one more. */
enum p9_type {
	P9_LERROR = 6,
	P9_STATFS = 8,
	P9_LOPEN = 12,
	P9_LCREATE = 14,
	P9_SYMLINK = 16,
	P9_MKNOD = 18,
	P9_RENAME = 20,
	P9_READLINK = 22,
	P9_GETATTR = 24,
	P9_SETATTR = 26,
	P9_READDIR = 40,
	P9_FSYNC = 50,
	P9_LOCK = 52,
	P9_GETLOCK = 54,
	P9_LINK = 70,
	P9_MKDIR = 72,
	P9_RENAMEAT = 74,
	P9_UNLINKAT = 76,
	P9_VERSION = 100,
	P9_ATTACH = 104,
	P9_FLUSH = 108,
	P9_WALK = 110,
	P9_READ = 116,
	P9_WRITE = 118,
	P9_CLUNK = 120,
	P9_REMOVE = 122,
	P9_TYPES
};

enum p9_setattr {
	P9_SET_MODE = BIT(0),
	P9_SET_UID = BIT(1),
	P9_SET_GID = BIT(2),
	P9_SET_SIZE = BIT(3),
	P9_SET_ATIME = BIT(4),
	P9_SET_MTIME = BIT(5),
	P9_ATIME_GIVEN = BIT(7),
	P9_MTIME_GIVEN = BIT(8),
};

#define P9_QID_FOLDER  0x80
#define P9_QID_SYMLINK 0x02
#define P9_STATS_BASIC 0x7ff
#define P9_LOCK_TAKEN  0
#define P9_UNLOCKED    2

struct p9_header {
	uint32_t size;
	uint8_t type;
	uint16_t tag;
} PACKED;

struct p9_qid {
	uint8_t type;
	uint32_t version;
	uint64_t path;
} PACKED;

struct p9_time {
	uint64_t seconds, nanoseconds;
} PACKED;

/* How Tread, Twrite and Treaddir go on. */
struct p9_transfer {
	uint32_t fid;
	uint64_t offset;
	uint32_t count;
} PACKED;

struct p9_attributes {
	uint64_t valid;
	struct p9_qid qid;
	uint32_t mode, uid, gid;
	uint64_t links, device, size, block_size, blocks;
	struct p9_time accessed, modified, changed, born;
	uint64_t generation, data_version;
} PACKED;

struct p9_changes {
	uint32_t valid, mode, uid, gid;
	uint64_t size;
	struct p9_time accessed, modified;
} PACKED;

struct p9_statfs {
	uint32_t type, block_size;
	uint64_t blocks, free_blocks, available_blocks, files, free_files, id;
	uint32_t name_length;
} PACKED;

/* Its name follows. */
struct p9_entry {
	struct p9_qid qid;
	uint64_t next_offset;
	uint8_t type;
} PACKED;

/* A place in a message in private memory. Past the end it reads zeroes, and writes nothing. */
struct cursor {
	uint8_t *at, *end;
	bool failed;
};

static inline uint8_t *cursor_advance(struct cursor *cursor, size_t size)
{
	if (size > (size_t)(cursor->end - cursor->at)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

static inline void take(struct cursor *cursor, void *value, size_t size)
{
	const uint8_t *bytes = cursor_advance(cursor, size);

	if (bytes)
		memcpy(value, bytes, size);
	else
		memset(value, 0, size);
}

static inline void put(struct cursor *cursor, const void *value, size_t size)
{
	uint8_t *bytes = cursor_advance(cursor, size);

	if (bytes)
		memcpy(bytes, value, size);
}

#define TAKE(cursor, type)                           \
	({                                           \
		type taken;                          \
		take(cursor, &taken, sizeof(taken)); \
		taken;                               \
	})
#define PUT(cursor, type, value)                    \
	({                                          \
		type given = (value);               \
		put(cursor, &given, sizeof(given)); \
	})

/* Fails the cursor if the text does not fit `room`, or has a terminator inside. */
static inline void take_text(struct cursor *cursor, char *text, size_t room)
{
	size_t length = TAKE(cursor, uint16_t);

	if (length >= room) {
		cursor->failed = true;
		length = 0;
	}
	take(cursor, text, length);
	text[length] = '\0';
	cursor->failed |= strlen(text) != length;
}

static inline void put_text(struct cursor *cursor, const char *text)
{
	PUT(cursor, uint16_t, strlen(text));
	put(cursor, text, strlen(text));
}

#endif
