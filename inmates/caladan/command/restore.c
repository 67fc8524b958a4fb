// SPDX-License-Identifier: GPL-2.0-only
/* Makes a log from a copy of an exported one. The copy is checked whole before the area is touched.
 */
#include <caladan/export.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "../lib/error.h"
#include "../lib/format.h"
#include "../lib/util.h"
#include "command.h"

#define LEAST_BUFFER  (1 << 20)
#define MOST_CAPACITY (1ULL << 62)

struct copy {
	FILE *file;
	struct caladan_copy_header header;
	uint64_t length; /* of what follows the header, so far */
	uint64_t largest;
	struct caladan_log *log; /* NULL while it is only checked */
};

static int cut_short(const struct copy *copy)
{
	return ferror(copy->file) ? fail(errno, "cannot read it: %m")
				  : fail(EUCLEAN, "the copy is cut short");
}

static int read_header(struct copy *copy)
{
	struct caladan_copy_header *header = &copy->header;

	copy->length = 0;
	if (fseek(copy->file, 0, SEEK_SET))
		return fail(errno, "it is read twice, and so has to be a file");
	if (fread(header, sizeof(*header), 1, copy->file) != 1 ||
	    memcmp(header->magic, CALADAN_COPY_MAGIC, sizeof(header->magic)) != 0)
		return fail(EMEDIUMTYPE, "this is no copy of an exported log");
	if (header->version != CALADAN_COPY_VERSION)
		return fail(EPROTONOSUPPORT, "the copy has format %u, and needs a newer Caladan",
			    header->version);
	if (header->kind > CALADAN_QUEUE || header->capacity > MOST_CAPACITY)
		return fail(EUCLEAN, "the copy's header makes no sense");
	return 0;
}

static int take_entry(struct copy *copy, size_t size)
{
	size_t padded = CALADAN_ENTRY_SPACE(size) - sizeof(uint64_t);
	void *room;
	int error;

	copy->largest = max(copy->largest, size);
	copy->length += padded;
	if (!copy->log)
		return fseek(copy->file, (long)padded, SEEK_CUR) ? cut_short(copy) : 0;
	error = caladan_entry_create(copy->log, size, 0, &room);
	if (error == -EAGAIN)
		error = caladan_sync(copy->log) ?: caladan_entry_create(copy->log, size, 0, &room);
	if (error || fread(room, 1, padded, copy->file) != padded)
		return error ?: cut_short(copy);
	caladan_append(copy->log, size, NULL, NULL);
	return 0;
}

/* A log ends with zeroes in place of its last commit's END, and at the end of a block. */
static int take_entries(struct copy *copy)
{
	uint64_t word, last = 0;
	int error = read_header(copy);

	while (!error && fread_unlocked(&word, sizeof(word), 1, copy->file) == 1) {
		copy->length += sizeof(word);
		last = word;
		if (word && word - CALADAN_COPY_ENTRY > CALADAN_MAX_ENTRY)
			return fail(EUCLEAN, "the copy is damaged");
		error = word ? take_entry(copy, word - CALADAN_COPY_ENTRY) : 0;
	}
	if (!error &&
	    (ferror(copy->file) || last || (copy->header.head + copy->length) % CALADAN_BLOCK))
		return cut_short(copy);
	return error;
}

static int make_log(struct caladan_area *area, const char *name, struct copy *copy)
{
	const struct caladan_options options = {
		.flags = CALADAN_CREATE,
		.kind = copy->header.kind,
		.size = copy->header.capacity + 2ULL * CALADAN_BLOCK,
		.buffer_size = max(CALADAN_ENTRY_SPACE(copy->largest) + COMMIT_FRAME, LEAST_BUFFER),
	};
	struct caladan_listing listing;
	int error;

	for (unsigned int index = 0; caladan_list(area, index, &listing); index++)
		if (!strcmp(listing.name, name))
			return fail(EEXIST, "the area has a log \"%s\" already", name);
	error = caladan_log_open(area, name, &options, &copy->log);
	if (error)
		return error;
	error = take_entries(copy);
	error = caladan_log_close(copy->log) ?: error;
	if (error)
		caladan_log_remove(area, name);
	return error;
}

static int restore_into(const char *path, const char *name, struct copy *copy)
{
	uint64_t size = copy->header.capacity + 2ULL * CALADAN_BLOCK + LOGS_START + LABEL_SIZE;
	struct caladan_area *area;
	int error = caladan_open(path, CALADAN_CREATE, size, &area);

	if (error)
		return error;
	error = make_log(area, name, copy);
	return caladan_close(area) ?: error;
}

bool restore_log(const struct job *job, const char *name, const char *copy_path)
{
	struct copy copy = { .file = fopen(copy_path, "re") };
	bool done;

	if (copy.file ? take_entries(&copy) : fail(errno, "%m"))
		done = complain(&(struct job){ .path = copy_path });
	else
		done = !restore_into(job->path, name, &copy) || complain(job);
	if (copy.file)
		fclose(copy.file);
	return done;
}
