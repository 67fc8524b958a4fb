/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes out all the data as records, a bounded step at a time, for compaction and for backups.
 * Its position means the same however the data changes between steps, and after a restart.
 */
#ifndef STORE_LOG_WALK_H
#define STORE_LOG_WALK_H

#include "data/keyspace.h"
#include "log/record.h"

enum walk_stage {
	WALK_BEFORE_DATABASE,
	WALK_INSIDE_KEY,
	WALK_AFTER_KEY,
	WALK_FINISHED,
};

struct walk {
	enum walk_stage stage;
	unsigned int database;
	uint64_t part; /* inside a key: the next hash, or the next index plus LIST_MAX_INDEX */
	size_t key_length;
	char key[MAX_KEY_LENGTH];
};

void walk_start(struct walk *walk);
/* Writes about @budget bytes, or what is left. */
void walk_step(struct walk *walk, struct record_writer *writer, size_t budget);
void walk_whole_key(struct record_writer *writer, const struct key *key);

/* To and from a RECORD_PROGRESS. */
struct record walk_save(const struct walk *walk);
void walk_resume(struct walk *walk, const struct record *progress);

#endif
