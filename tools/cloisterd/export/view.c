// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns answers into what a file system shows, and lets through only names, modes and sizes that
 * can do no harm. An open log is the log as it was at one moment, so a copy of it is a backup.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <caladan/export.h>
#include <caladan/files.h>

#include "export.h"

#define LONGEST_CALL_MS (3 * EXPORT_PATIENCE_MS) /* however many answers it takes */
#define FRESH_MS	1000
#define LAST_POSITION	(1ULL << 62)
#define SECTOR		512
#define HEADER_SIZE	sizeof(struct caladan_copy_header)

struct handle {
	struct handle *next;
	char path[CLOISTER_EXPORT_PATH_SIZE];
	pid_t process;
	struct cloister_export_facts facts;
	uint64_t boundary, reached; /* in a log: the first is good for reading from the second on */
	/* The last piece that was read, since programs ask for less at a time. */
	uint64_t offset, size;
	int64_t fresh_until;
	uint8_t bytes[CLOISTER_EXPORT_BUFFER_SIZE];
};

static bool is_log(const struct cloister_export_facts *facts)
{
	return facts->kind != CLOISTER_EXPORT_FILE;
}

static bool has_harmless_type(uint32_t mode)
{
	return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode);
}

static bool make_sense(const struct cloister_export_facts *facts)
{
	return facts->kind <= CLOISTER_EXPORT_QUEUE && facts->size <= CALADAN_MAX_FILE_SIZE &&
	       facts->head < LAST_POSITION &&
	       (is_log(facts) ? S_ISREG(facts->mode) : has_harmless_type(facts->mode));
}

static bool put_text(char *field, size_t size, const char *text)
{
	return memccpy(field, text, '\0', size);
}

/*
 * An archiver asks for a file's size just before or after it opens it, and expects that many bytes.
 * So for one process a log stands still for a moment after it has looked, and while it has it open.
 */
static const struct cloister_export_facts *recall(const struct view *view, pid_t process,
						  const char *path, bool is_opening)
{
	for (const struct handle *open = view->handles; open && !is_opening; open = open->next)
		if (open->process == process && is_log(&open->facts) && !strcmp(open->path, path))
			return &open->facts;
	if (view->last.process == process && now_ms() < view->last.until &&
	    !strcmp(view->last.path, path))
		return &view->last.facts;
	return NULL;
}

static int find(struct view *view, pid_t process, const char *path, bool is_opening,
		struct cloister_export_facts *facts)
{
	struct cloister_export_request request = { .header.call = cloister_export_find_number };
	const struct cloister_export_facts *known = recall(view, process, path, is_opening);
	struct source *source = view->source();
	struct cloister_export_reply reply;
	int error;

	if (known) {
		*facts = *known;
		return 0;
	}
	if (!put_text(request.find.path, sizeof(request.find.path), path))
		return -ENAMETOOLONG;
	error = source->ask(source, &request, &reply);
	if (error || !make_sense(&reply.find.facts))
		return error ?: -EIO;
	*facts = reply.find.facts;
	if (is_log(facts)) {
		facts->modified = clock_ns(CLOCK_REALTIME);
		put_text(view->last.path, sizeof(view->last.path), path);
		view->last.process = process;
		view->last.until = now_ms() + FRESH_MS;
		view->last.facts = *facts;
	}
	return 0;
}

int view_describe(struct view *view, pid_t process, const char *path, struct stat *status)
{
	/* The top needs no answer, so that nothing which merely passes the mount meets an error. */
	struct cloister_export_facts facts = { .mode = S_IFDIR | S_IRUSR | S_IXUSR };
	int error = strcmp(path, "/") != 0 ? find(view, process, path, false, &facts) : 0;

	if (error)
		return error;
	*status = (struct stat){
		.st_mode = facts.mode & (S_IFMT | ACCESSPERMS),
		.st_nlink = 1,
		.st_size = (off_t)(facts.size + (is_log(&facts) ? HEADER_SIZE : 0)),
		.st_blksize = CLOISTER_EXPORT_BUFFER_SIZE,
		.st_mtim = { (time_t)(facts.modified / NS_PER_SECOND),
			     (long)(facts.modified % NS_PER_SECOND) },
	};
	status->st_blocks = howmany(status->st_size, SECTOR);
	status->st_atim = status->st_ctim = status->st_mtim;
	return 0;
}

static bool is_harmless(const struct cloister_export_entry *entry)
{
	const char *name = entry->name;

	return has_harmless_type(entry->mode) && memchr(name, '\0', sizeof(entry->name)) && *name &&
	       !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

int view_list(struct view *view, const char *path,
	      bool (*add)(void *context, const char *name, mode_t type), void *context)
{
	struct cloister_export_request request;
	struct cloister_export_reply reply = { 0 };
	int64_t deadline = now_ms() + LONGEST_CALL_MS;
	struct source *source = view->source();
	uint64_t total = 0;

	do {
		const struct cloister_export_entry *entries = (const void *)source->bytes;
		int error;

		request = (struct cloister_export_request){ .header.call =
								    cloister_export_list_number,
							    .list.cursor = reply.list.cursor };
		if (!put_text(request.list.path, sizeof(request.list.path), path))
			return -ENAMETOOLONG;
		error = now_ms() < deadline ? source->ask(source, &request, &reply) : -ETIMEDOUT;
		if (error)
			return error;
		total += reply.list.count ?: CALADAN_MAX_FILES / 2; /* only the last may be empty */
		if (total > CALADAN_MAX_FILES)
			return -EIO;
		for (uint64_t index = 0; index < reply.list.count; index++) {
			if (!is_harmless(&entries[index]))
				return -EIO;
			if (!add(context, entries[index].name, entries[index].mode & S_IFMT))
				return -ENOMEM;
		}
	} while (reply.list.cursor);
	return 0;
}

int view_open(struct view *view, pid_t process, const char *path, struct handle **opened)
{
	struct cloister_export_facts facts;
	int error = find(view, process, path, true, &facts);
	struct handle *handle = error ? NULL : calloc(1, sizeof(*handle));

	if (!handle)
		return error ?: -ENOMEM;
	put_text(handle->path, sizeof(handle->path), path);
	handle->process = process;
	handle->facts = facts;
	handle->reached = UINT64_MAX;
	handle->next = view->handles;
	*opened = view->handles = handle;
	return 0;
}

void view_close(struct view *view, struct handle *handle)
{
	struct handle **place = &view->handles;

	while (*place != handle)
		place = &(*place)->next;
	*place = handle->next;
	free(handle);
}

/* These three return the size of the piece at `offset`, which they put into the handle. */

static ssize_t fetch_header(struct handle *handle, uint64_t offset)
{
	struct caladan_copy_header header = {
		.version = CALADAN_COPY_VERSION,
		.kind = handle->facts.kind == CLOISTER_EXPORT_QUEUE ? CALADAN_QUEUE : CALADAN_LOG,
		.capacity = handle->facts.capacity,
		.head = handle->facts.head,
	};

	memcpy(header.magic, CALADAN_COPY_MAGIC, sizeof(header.magic));
	memcpy(handle->bytes, (uint8_t *)&header + offset, sizeof(header) - offset);
	return (ssize_t)(sizeof(header) - offset);
}

static ssize_t fetch_of_log(struct source *source, struct handle *handle, uint64_t offset,
			    int64_t deadline)
{
	struct cloister_export_request request = { .header.call = cloister_export_read_log_number };
	struct cloister_export_read_log_request *wanted = &request.read_log;
	const struct cloister_export_facts *facts = &handle->facts;
	struct cloister_export_reply reply;

	if (offset - HEADER_SIZE >= facts->size)
		return 0;
	wanted->identity = facts->identity;
	wanted->start = facts->head + offset - HEADER_SIZE;
	wanted->size = MIN(sizeof(handle->bytes), facts->head + facts->size - wanted->start);
	put_text(wanted->name, sizeof(wanted->name) - 1, strrchr(handle->path, '/') + 1);
	if (wanted->start < handle->reached)
		handle->boundary = facts->head;
	do {
		int error;

		wanted->boundary = handle->boundary;
		error = now_ms() < deadline ? source->ask(source, &request, &reply) : -ETIMEDOUT;
		if (error || reply.read_log.size > wanted->size)
			return error ?: -EIO;
		if (!reply.read_log.size && reply.read_log.boundary <= handle->boundary)
			return -EIO;
		handle->boundary = reply.read_log.boundary;
		handle->reached = wanted->start + reply.read_log.size;
	} while (!reply.read_log.size);
	memcpy(handle->bytes, source->bytes, reply.read_log.size);
	return (ssize_t)reply.read_log.size;
}

static ssize_t fetch_of_file(struct source *source, struct handle *handle, uint64_t offset,
			     int64_t deadline)
{
	struct cloister_export_request request = {
		.header.call = cloister_export_read_file_number,
		.read_file = { handle->facts.identity, offset, sizeof(handle->bytes) },
	};
	struct cloister_export_reply reply;
	int error;

	if (offset >= CALADAN_MAX_FILE_SIZE)
		return 0;
	error = now_ms() < deadline ? source->ask(source, &request, &reply) : -ETIMEDOUT;
	if (error)
		return error;
	memcpy(handle->bytes, source->bytes, reply.read_file.size);
	return (ssize_t)reply.read_file.size;
}

/* A file's bytes may change, so they are kept only for one who reads on, and soon. */
static bool has_bytes_at(const struct handle *handle, uint64_t offset)
{
	return offset - handle->offset < handle->size &&
	       (is_log(&handle->facts) ||
		(offset == handle->reached && now_ms() < handle->fresh_until));
}

static ssize_t fetch(struct view *view, struct handle *handle, uint64_t offset, int64_t deadline)
{
	ssize_t size;

	if (!is_log(&handle->facts))
		size = fetch_of_file(view->source(), handle, offset, deadline);
	else if (offset < HEADER_SIZE)
		size = fetch_header(handle, offset);
	else
		size = fetch_of_log(view->source(), handle, offset, deadline);
	handle->offset = offset;
	handle->size = MAX(size, 0);
	handle->fresh_until = now_ms() + FRESH_MS;
	return size;
}

ssize_t view_read(struct view *view, struct handle *handle, void *bytes, size_t size,
		  uint64_t offset)
{
	int64_t deadline = now_ms() + LONGEST_CALL_MS;
	size_t done = 0;

	while (done < size) {
		ssize_t step =
			has_bytes_at(handle, offset) ? 1 : fetch(view, handle, offset, deadline);

		if (step <= 0)
			return step ?: (ssize_t)done;
		step = (ssize_t)MIN(size - done, handle->offset + handle->size - offset);
		memcpy((uint8_t *)bytes + done, handle->bytes + (offset - handle->offset), step);
		done += step;
		offset += step;
		if (!is_log(&handle->facts))
			handle->reached = offset;
	}
	return (ssize_t)done;
}
