/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every way to change the data. Each changes memory and adds its record to the open transaction,
 * and none can fail: the caller has asked space_admit(). A collection is made with its first part
 * and goes with its last.
 */
#ifndef STORE_LOG_CHANGE_H
#define STORE_LOG_CHANGE_H

#include "data/keyspace.h"
#include "log/record.h"

void change_delete(struct key *key);
/* Deletes a key whose time has come, which its watchers do not count as a write. */
void change_drop_expired(struct key *key);
void change_expiry(struct key *key, int64_t due_ms);
void change_string(struct key *key, struct bytes value, int64_t due_ms);
/* Overwrites part of a string, and fills a gap before it with zeroes. */
void change_patch(struct key *key, size_t offset, struct bytes part);
void change_element(struct key *key, int64_t index, struct bytes value);
void change_keep(struct key *key, int64_t first, int64_t end);
/* These three return whether the member is new. */
bool change_field(struct key *key, struct bytes field, struct bytes value);
bool change_member(struct key *key, struct bytes member);
bool change_scored(struct key *key, struct bytes member, double score);
void change_remove(struct key *key, struct item *member);
/* Deletes the key, and hands its collection to the caller. */
struct collection *change_take(struct key *key);
/* Replaces the key's value with @collection, which it takes over. */
void change_install(struct key *key, struct collection *collection, int64_t due_ms);
void change_clear(unsigned int database);
void change_clear_bank(unsigned int bank);
void change_bank(unsigned int bank);

/* Makes the change that @record describes. */
void change_apply(const struct record *record);

#endif
