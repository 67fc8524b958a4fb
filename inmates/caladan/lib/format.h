/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What lies on the disk; Documentation/caladan.md says why. Numbers are little-endian.
 *
 *	area:	label | log | log | ... | label
 *	log:	anchor | ring | anchor
 *	ring:	commits, each from the start of a block; position P is at byte P % capacity
 *	commit:	BEGIN record | an ENTRY record for each entry | END record | padding
 */
#ifndef CALADAN_FORMAT_H
#define CALADAN_FORMAT_H

#include <caladan.h>

#define FORMAT_VERSION 1
#define LABEL_MAGIC    "CALADAN\n"
#define ANCHOR_MAGIC   "CALANCH\n"
#define MAGIC_SIZE     8
#define LABEL_SIZE     0x8000
#define LOGS_START     (1ULL * LABEL_SIZE)
#define MIN_LOG_SIZE   (4ULL * CALADAN_BLOCK)

/* Labels and anchors are twins: kept twice, and changed one copy at a time. */
struct twin_header {
	char magic[MAGIC_SIZE];
	uint32_t checksum; /* CRC-32C of all that follows it */
	uint32_t version;
	uint64_t generation;
};

struct extent {
	char name[CALADAN_NAME_SIZE];
	uint64_t offset, size; /* in the area, with the anchors */
	uint64_t salt;	       /* random, so that no entry's bytes can pass for a commit */
	uint32_t kind;
	uint32_t reserved;
};

struct label {
	struct twin_header header;
	uint64_t size;
	uint32_t features; /* whoever does not know one of them must refuse the area */
	uint32_t count;
	uint8_t reserved[88];
	struct extent extents[CALADAN_MAX_LOGS]; /* by offset */
};

struct anchor {
	struct twin_header header;
	uint64_t salt;
	uint64_t head;
	uint64_t settled; /* a commit starts here, and all before it was durable */
	uint64_t horizon; /* no commit starts at or after this */
	uint64_t epoch;	  /* of all commits from `settled` on; each opening has its own */
	uint64_t largest; /* no record takes more bytes */
};

enum record_type {
	RECORD_BEGIN = 1,
	RECORD_ENTRY,
	RECORD_END,
};

#define RECORD_TYPE_SHIFT 30
#define RECORD_SIZE_MASK  ((1U << RECORD_TYPE_SHIFT) - 1)
#define RECORD_ALIGNMENT  8

/* Its payload follows, padded to RECORD_ALIGNMENT. */
struct record {
	uint32_t checksum; /* CRC-32C of salt ^ position, then type_and_size, then the payload */
	uint32_t type_and_size;
};

struct begin_record {
	struct record record;
	uint64_t salt, position, epoch;
};

struct end_record {
	struct record record;
	uint32_t digest; /* CRC-32C of the checksums of the commit's other records */
	uint32_t reserved;
};

_Static_assert(sizeof(struct extent) == 128 && sizeof(struct label) == LABEL_SIZE, "label");
_Static_assert(sizeof(struct anchor) == 72, "anchor");
_Static_assert(sizeof(struct begin_record) + sizeof(struct record) == CALADAN_HEADROOM, "headroom");
_Static_assert(sizeof(struct end_record) + RECORD_ALIGNMENT == CALADAN_TAILROOM, "tailroom");

#define PAYLOAD(type) (sizeof(type) - sizeof(struct record))
#define COMMIT_FRAME  (sizeof(struct begin_record) + sizeof(struct end_record))

static inline uint64_t block_floor(uint64_t bytes)
{
	return bytes & ~(uint64_t)(CALADAN_BLOCK - 1);
}

static inline uint64_t block_ceiling(uint64_t bytes)
{
	return block_floor(bytes + CALADAN_BLOCK - 1);
}

/* Where the logs end, and the second label lies, in an area of this size. */
static inline uint64_t logs_end(uint64_t size)
{
	return block_floor(size) - LABEL_SIZE;
}

static inline uint32_t record_word(enum record_type type, size_t size)
{
	return (uint32_t)type << RECORD_TYPE_SHIFT | (uint32_t)size;
}

static inline enum record_type record_type(const struct record *record)
{
	return record->type_and_size >> RECORD_TYPE_SHIFT;
}

static inline size_t record_size(const struct record *record)
{
	return record->type_and_size & RECORD_SIZE_MASK;
}

static inline size_t record_space(const struct record *record)
{
	return CALADAN_ENTRY_SPACE(record_size(record));
}

#endif
