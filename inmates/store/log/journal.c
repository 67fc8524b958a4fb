// SPDX-License-Identifier: GPL-2.0-only
/* Records are encoded straight into the memory that the disk reads. */
#include <err.h>
#include <errno.h>

#include "log/journal.h"

#define MIN_ENTRY (4 * KIB)
#define MAX_ENTRY (128 * KIB)

struct journal journal;

/* After a failure the command under way still has to end. Its records go here. */
static char nowhere[MIN_ENTRY];

bool journal_check(int result)
{
	if (unlikely(result < 0) && !journal.failed) {
		warnx("cannot write the log: %s", caladan_error());
		journal.failed = true;
	}
	return !journal.failed;
}

static void became_durable(UNUSED void *context, int error)
{
	if (journal_check(error))
		journal.durable++;
}

void journal_sync(void)
{
	if (!journal.failed)
		journal_check(caladan_sync(journal.log));
}

static void append_entry(caladan_callback *done)
{
	size_t size = journal.writer.next - journal.entry;

	if (journal.failed)
		return;
	if (unlikely(journal.copy) && !journal.compacting)
		journal.copy(bytes_at(journal.entry + 1, size - 1));
	caladan_append(journal.log, size, done, NULL);
}

/* With both of Caladan's buffers full, clients write faster than the disk, and have to wait. */
static char *create_entry(size_t size)
{
	void *entry = NULL;
	int result = journal.failed ? 0 : caladan_entry_create(journal.log, size, 0, &entry);

	if (unlikely(result == -EAGAIN))
		result = caladan_sync(journal.log)
				 ?: caladan_entry_create(journal.log, size, 0, &entry);
	return journal_check(result) ? entry : NULL;
}

static void advance(struct record_writer *writer, size_t wanted)
{
	size_t size = MIN(MAX(wanted + 1, MIN_ENTRY), MAX_ENTRY);
	bool first = !journal.entry;

	if (!first)
		append_entry(NULL);
	journal.entry = create_entry(size);
	if (!journal.entry) {
		journal.entry = nowhere;
		size = sizeof(nowhere);
	}
	journal.entry[0] = first ? ENTRY_FIRST : 0;
	writer->next = journal.entry + 1;
	writer->end = journal.entry + size;
}

void journal_end_entries(void)
{
	journal.entry[0] |= ENTRY_LAST;
	append_entry(became_durable);
	journal.entry = journal.writer.next = journal.writer.end = NULL;
	record_forget_key(&journal.writer);
	journal.awaited = ++journal.ended;
}

void journal_start(struct caladan_log *log)
{
	journal.log = log;
	journal.writer.advance = advance;
	journal.durable = journal.ended;
	journal.failed = false;
}
