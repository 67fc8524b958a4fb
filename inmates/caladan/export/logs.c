// SPDX-License-Identifier: BSD-2-Clause
/*
 * A log as a run of bytes. Each entry stays at its position, so the size is known without reading
 * the log, and appending and trimming need not count anything for it.
 */
#include <caladan/export.h>
#include <string.h>
#include <sys/stat.h>

#include "../lib/reader.h"
#include "names.h"

/* How much of the log one request passes on its way to `start`. */
#define LONGEST_WALK (4ULL * CLOISTER_EXPORT_BUFFER_SIZE)

static void close_reader(struct caladan_names *names)
{
	if (names->reader)
		caladan_reader_close(names->reader);
	names->reader = NULL;
	names->log = NULL;
	names->entry.data = NULL;
}

void caladan_names_forget(void *context)
{
	struct caladan_names *names = context;

	close_reader(names);
	if (names->peeked)
		caladan_log_free(names->peeked);
	names->peeked = NULL;
}

static int find_log(struct caladan_names *names, const char *name, struct caladan_log **log)
{
	int error = 0;

	for (*log = names->area->logs; *log; *log = (*log)->next)
		if (!strcmp((*log)->extent.name, name))
			return 0;
	if (!names->peeked || strcmp(names->peeked->extent.name, name) != 0) {
		caladan_names_forget(names);
		error = caladan_log_peek(names->area, name, &names->peeked);
	}
	*log = names->peeked;
	return error;
}

/* A position means the same bytes throughout an epoch. The salt itself stays secret. */
static uint64_t identity_of(const struct caladan_log *log)
{
	return (log->extent.salt << 32) + log->anchored.epoch;
}

int caladan_names_find_log(struct caladan_names *names, const char *name,
			   struct cloister_export_facts *facts)
{
	struct caladan_log *log;
	int error = find_log(names, name, &log);

	if (error)
		return error;
	*facts = (struct cloister_export_facts){
		.kind = log->extent.kind == CALADAN_QUEUE ? CLOISTER_EXPORT_QUEUE
							  : CLOISTER_EXPORT_LOG,
		.mode = S_IFREG | S_IRUSR,
		.identity = identity_of(log),
		/* What a trim drops is given up only once all that replaces it is durable. */
		.head = log->safe_head,
		.size = log->durable - min(log->safe_head, log->durable),
		.capacity = log->capacity,
	};
	return 0;
}

/*
 * Reads the first entry from `*position` on into `names->entry`, as caladan_read() does. Without
 * one, `*position` tells how far there is none.
 */
static int read_entry(struct caladan_names *names, uint64_t *position, uint64_t start)
{
	struct caladan_log *log = names->log;
	int result;

	if (names->entry.data && names->entry.position == *position)
		return 1;
	names->entry.data = NULL;
	/* What has been popped is left out, unless root has a part of it already. */
	if (*position < log->safe_head && (log->extent.kind != CALADAN_QUEUE || *position < start))
		return -ESTALE;
	caladan_reader_seek(names->reader, max(*position, log->safe_head));
	result = caladan_read_safe(names->reader, &names->entry);
	if (result == -EAGAIN || !result)
		*position = names->reader->position;
	return result;
}

static void put_part(uint8_t *buffer, const struct cloister_export_read_log_request *request,
		     uint64_t position, const void *bytes, size_t size)
{
	uint64_t from = max(position, request->start);
	uint64_t to = min(position + size, request->start + request->size);

	if (from < to)
		memcpy(buffer + (from - request->start), (const uint8_t *)bytes + (from - position),
		       to - from);
}

static int copy_entries(struct caladan_names *names,
			const struct cloister_export_read_log_request *request,
			struct cloister_export_read_log_reply *reply)
{
	const struct caladan_entry *entry = &names->entry;
	uint64_t position = request->boundary, end = request->start + request->size, word;
	int result = 1;

	memset(names->buffer, 0, request->size);
	while (position < end && position - request->boundary < LONGEST_WALK &&
	       (result = read_entry(names, &position, request->start)) > 0) {
		word = CALADAN_COPY_ENTRY + entry->size;
		put_part(names->buffer, request, entry->position, &word, sizeof(word));
		put_part(names->buffer, request, entry->position + sizeof(word), entry->data,
			 entry->size);
		if (entry->next > end) {
			*reply = (struct cloister_export_read_log_reply){ entry->position,
									  request->size };
			return 0;
		}
		position = entry->next;
	}
	reply->boundary = position;
	reply->size = min(position, end) - min(position, request->start);
	return result <= 0 && position == request->boundary ? result ?: -ESTALE : 0;
}

int caladan_names_read_log(struct caladan_names *names,
			   const struct cloister_export_read_log_request *request,
			   struct cloister_export_read_log_reply *reply)
{
	struct caladan_log *log;
	int error = find_log(names, request->name, &log);

	if (error || request->identity != identity_of(log))
		return error && error != -ENOENT ? error : -ESTALE;
	if (request->size > CLOISTER_EXPORT_BUFFER_SIZE || request->start > log->durable ||
	    request->boundary % RECORD_ALIGNMENT)
		return -EINVAL;
	if (names->log != log) {
		close_reader(names);
		error = caladan_reader_open(log, 0, &names->reader);
		names->log = error ? NULL : log;
	}
	return error ?: copy_entries(names, request, reply);
}
