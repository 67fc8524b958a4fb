/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes transactions to the Caladan log, and knows which are durable.
 *
 * A command changes memory at once, and its records join the open transaction. What keeps a change
 * unseen until it is durable is that replies wait: each for the last transaction that wrote what
 * its command looked at. A read of anything else is answered at once.
 */
#ifndef STORE_LOG_JOURNAL_H
#define STORE_LOG_JOURNAL_H

#include <caladan.h>

#include "log/record.h"

/* The first byte of an entry. A transaction takes as many entries as it needs. */
#define ENTRY_FIRST 1
#define ENTRY_LAST  2

#define JOURNAL_SLOTS 16384

struct journal {
	struct record_writer writer;
	struct caladan_log *log;
	char *entry;		 /* being filled, or NULL between transactions */
	uint64_t ended, durable; /* transactions are numbered from 1 */
	uint64_t awaited;	 /* by the reply under way */
	uint64_t last_sweeping;	 /* the last that changed keys without naming them */
	size_t promised;	 /* to the open transaction, by space_admit() */
	bool replaying;		 /* changes come from the log, and do not go back to it */
	bool failed;		 /* memory is now ahead of the disk for good */
	bool compacting;	 /* the open transaction changes nothing */
	/* Optional. Sees the bytes of every other transaction. */
	void (*copy)(struct bytes records);
	uint64_t last_written[JOURNAL_SLOTS]; /* by the key's hash */
};

extern struct journal journal;

void journal_start(struct caladan_log *log);
/* Notes a failed call to Caladan, and passes on whether there was none. */
bool journal_check(int result);
void journal_end_entries(void);
/* Waits until all that has ended is durable, or the journal has failed. */
void journal_sync(void);

static inline void journal_note_read(uint32_t hash)
{
	journal.awaited = MAX(journal.awaited, journal.last_written[hash % JOURNAL_SLOTS]);
}

static inline void journal_note_read_all(void)
{
	journal.awaited = MAX(journal.awaited, journal.ended);
}

static inline void journal_note_write(uint32_t hash)
{
	journal.last_written[hash % JOURNAL_SLOTS] = journal.ended + 1;
}

static inline void journal_note_write_all(void)
{
	journal.last_sweeping = journal.ended + 1;
}

/* Ends the transaction, if there is one. */
static inline void journal_end(void)
{
	journal.promised = 0;
	if (journal.entry)
		journal_end_entries();
}

#endif
