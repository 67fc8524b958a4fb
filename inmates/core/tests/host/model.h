/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What capabilities should do, said as simply as possible: a flat list of records, each with the
 * record that it came from and the original of the object that it lies in.
 */
#ifndef CORE_TESTS_MODEL_H
#define CORE_TESTS_MODEL_H

#include "kernel.h"

#define MODEL_RECORDS 512

struct record {
	enum core_type type; /* CORE_EMPTY if the record is free */
	uint64_t rights, address, size, used;
	struct record *parent, *original;
	struct record *holder; /* with `index`, where it lies */
	uint64_t index;
};

extern struct record records[MODEL_RECORDS];
extern unsigned int translation_drops;

#define for_each_record(each)                                                              \
	for (struct record * (each) = records; (each) < records + MODEL_RECORDS; (each)++) \
		if ((each)->type != CORE_EMPTY)

struct record *model_find(const struct record *holder, uint64_t index);
void model_delete(struct record *record);
void model_revoke(const struct record *record);

/* These say whether they succeed. Any record may be NULL, as when a slot is empty. */
bool model_retype(struct record *untyped, enum core_type type, uint64_t size, struct record *table,
		  uint64_t index);
bool model_copy(struct record *source, struct record *table, uint64_t index, uint64_t rights);
bool model_map(struct record *space, struct record *frame, uint64_t address, uint64_t rights,
	       struct record *untyped);
bool model_unmap(struct record *space, uint64_t address);
bool model_configure(struct record *thread, struct record *given[THREAD_SLOTS]);

#endif
