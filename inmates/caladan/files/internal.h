/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder share. */
#pragma once

#include <caladan/files.h>

#include "../lib/internal.h"
#include "format.h"
#include "pieces.h"

/* At most this much of the log goes to an entry, beside its name or its bytes. */
#define ENTRY_COST (CALADAN_ENTRY_SPACE(sizeof(struct change)) + RECORD_ALIGNMENT)

struct node {
	struct caladan_file file;
	struct caladan_file **link; /* what points to it in its folder */
	uint64_t position;	    /* of its last CHANGE_FILE, or 0 */
	uint32_t folder;	    /* while the log is being read */
	unsigned int holds;
	uint64_t birth;		    /* tells it from earlier files of its number */
	uint64_t arrival, arrivals; /* it is its folder's nth, and has had so many itself */
	struct pieces pieces;
	struct names *names; /* of a folder with many files, or NULL */
	struct node *next_in_bucket;
	uint32_t children;
};

struct caladan_files {
	struct caladan_area *area;
	struct caladan_log *log;
	struct caladan_reader *reader;
	struct caladan_entry entry; /* the reader's last, if it has data */

	struct node **nodes; /* by number */
	uint32_t capacity, first_free;

	/* An entry that is not appended yet, so that the next write may go on with it. */
	struct change *open;
	size_t open_size;

	uint64_t live;	      /* the most that the log takes if it holds nothing stale */
	uint64_t piece_count; /* in all files */
	uint64_t cleaned_at;  /* the log's tail after the last cleaning */
};

static inline struct node *node_of(struct caladan_file *file)
{
	return container_of(file, struct node, file);
}

/* index.c */

/* Makes a nameless one if there is none. NULL if there is no memory. */
struct node *caladan_node_get(struct caladan_files *files, uint32_t number);
void caladan_node_free(struct caladan_files *files, struct node *node);
/* Takes over `name`, which is NULL for none. */
void caladan_node_name(struct caladan_files *files, struct node *node, char *name);
/* Both need caladan_pieces_prepare() first. */
void caladan_node_resize(struct caladan_files *files, struct node *node, uint64_t size);
void caladan_node_put(struct caladan_files *files, struct node *node, struct piece piece);
/* NULL if there is no memory. */
char *caladan_name_copy(const char *name, size_t length);
bool caladan_name_is_valid(const char *name, size_t length);

/* folders.c */

/* A linked file's name must not change. */
void caladan_node_link(struct node *node, struct caladan_file *folder);
void caladan_node_unlink(struct node *node);

/* replay.c */

int caladan_files_replay(struct caladan_files *files);

/* journal.c */

/* Appends the open entry. Anything that may poll the area does this first. */
void caladan_journal_settle(struct caladan_files *files);
/* Reads the entry at the position into `files->entry`, as caladan_read() does. */
int caladan_journal_read(struct caladan_files *files, uint64_t position);
struct change caladan_change_of(const struct node *node);
/* `name` may be NULL. */
int caladan_journal_note(struct caladan_files *files, struct node *node, struct change change,
			 const char *name);
/* Returns how many of the bytes it took. */
ssize_t caladan_journal_write(struct caladan_files *files, struct node *node, uint64_t offset,
			      const void *bytes, size_t size, uint64_t modified);

/* cleaning.c */

/* Makes room in the log for one more entry. */
int caladan_files_make_room(struct caladan_files *files);
/* -ENOSPC if the files may not grow by that much. Changes that only replace get some slack. */
int caladan_files_check_space(const struct caladan_files *files, uint64_t size, bool replaces);
