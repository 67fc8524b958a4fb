/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records of the log and of backups. Documentation/store-format.md defines them; the numbers
 * and fields here are frozen.
 *
 * A record says what some part of the data now is, never how it follows from what was before. So
 * the data can be written out piece by piece while it changes: replaying those pieces, mixed with
 * the records of the changes, ends in the exact state.
 */
#ifndef STORE_LOG_RECORD_H
#define STORE_LOG_RECORD_H

#include "base/buffer.h"

#define FORMAT_VERSION 1

enum record_kind {
	RECORD_PASS = 1,     /* number: the version; second: the bank; value: the hash's secret */
	RECORD_PROGRESS = 2, /* database, key, number: where the pass has got to */
	RECORD_BANK = 3,     /* number */
	RECORD_CLEAR = 4,    /* database */
	RECORD_DELETE = 5,
	RECORD_EXPIRY = 6,  /* number: milliseconds since 1970, or NEVER */
	RECORD_STRING = 7,  /* number: the expiry; value */
	RECORD_PATCH = 8,   /* number: the offset; value */
	RECORD_ELEMENT = 9, /* number: the index; value */
	RECORD_KEEP = 10,   /* number, second: the first index and the end */
	RECORD_FIELD = 11,  /* member, value */
	RECORD_MEMBER = 12, /* member */
	RECORD_SCORED = 13, /* member; value: a double */
	RECORD_REMOVE = 14, /* member */
	RECORD_KINDS
};

struct record {
	enum record_kind kind;
	unsigned int database;
	struct bytes key;
	int64_t number, second;
	struct bytes member, value;
};

/* Writes into a window of memory, which its owner moves on when it is full. */
struct record_writer {
	char *next, *end;
	/* Gives a new window, of @wanted bytes if that is convenient, and RECORD_WINDOW at least.
	 */
	void (*advance)(struct record_writer *writer, size_t wanted);
	uint64_t written; /* bytes of keys, members and values, and a little for each record */
	/* A key is left out if it lies where the last one did, and is in the same database. */
	struct bytes last_key;
	unsigned int last_database;
};

#define RECORD_WINDOW 64

/* Call it when the memory of the last record's key may get other contents. */
static inline void record_forget_key(struct record_writer *writer)
{
	writer->last_key.data = NULL;
}

void record_write(struct record_writer *writer, const struct record *record);
/*
 * Takes the next record from @input. @record holds the one before, or zeroes. False if it is
 * malformed, cut short, or names what cannot exist.
 */
bool record_read(struct bytes *input, struct record *record);

#endif
