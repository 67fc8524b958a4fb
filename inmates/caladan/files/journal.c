// SPDX-License-Identifier: BSD-2-Clause
/* Puts changes into the log, and reads them back. Writes that follow one another share an entry. */
#include <string.h>

#include "internal.h"

/* Of the entry that is created next, or is open. */
static uint64_t next_position(const struct caladan_log *log)
{
	return log->start + (log->cursor - log->filling.buffer);
}

void caladan_journal_settle(struct caladan_files *files)
{
	if (files->open && files->open_size)
		caladan_append(files->log, sizeof(*files->open) + files->open_size, NULL, NULL);
	files->open = NULL;
}

int caladan_journal_read(struct caladan_files *files, uint64_t position)
{
	int result;

	if (files->entry.data && files->entry.position == position)
		return 1;
	files->entry.data = NULL;
	if (position >= files->log->durable && caladan_files_sync(files))
		return files->log->error;
	caladan_reader_seek(files->reader, position);
	result = caladan_read(files->reader, CALADAN_NO_WAIT, &files->entry);
	if (result != -EAGAIN)
		return result;
	caladan_journal_settle(files);
	return caladan_read(files->reader, 0, &files->entry);
}

static int create_entry(struct caladan_files *files, size_t size, struct change **change)
{
	int error;

	caladan_journal_settle(files);
	for (bool polled = false;; polled = true) {
		error = caladan_entry_create(files->log, sizeof(**change) + size, 0,
					     (void **)change);
		if (error != -EAGAIN)
			return error;
		if (polled)
			caladan_area_wait(files->area);
		else
			caladan_poll(files->area);
	}
}

struct change caladan_change_of(const struct node *node)
{
	return (struct change){ .version = FILES_VERSION,
				.type = CHANGE_FILE,
				.mode = node->file.mode,
				.file = node->file.number,
				.folder =
					node->file.folder ? node->file.folder->number : TOP_FOLDER,
				.size = node->file.size,
				.modified = node->file.modified };
}

int caladan_journal_note(struct caladan_files *files, struct node *node, struct change change,
			 const char *name)
{
	size_t length = name ? strlen(name) : 0;
	struct change *place;
	int error = create_entry(files, length, &place);

	if (error)
		return error;
	*place = change;
	memcpy(place + 1, name ?: "", length);
	node->position = change.type == CHANGE_FILE ? next_position(files->log) : 0;
	caladan_append(files->log, sizeof(change) + length, NULL, NULL);
	return 0;
}

static bool goes_on(const struct caladan_files *files, const struct node *node, uint64_t offset)
{
	return files->open && files->open->file == node->file.number &&
	       files->open->offset + files->open_size == offset && files->open_size < LARGEST_PIECE;
}

ssize_t caladan_journal_write(struct caladan_files *files, struct node *node, uint64_t offset,
			      const void *bytes, size_t size, uint64_t modified)
{
	if (!caladan_pieces_prepare(&node->pieces))
		return fail_memory();
	if (!goes_on(files, node, offset)) {
		struct change *change;
		int error = create_entry(files, LARGEST_PIECE, &change);

		if (error)
			return error;
		*change = (struct change){ .version = FILES_VERSION,
					   .type = CHANGE_BYTES,
					   .file = node->file.number,
					   .offset = offset };
		files->open = change;
		files->open_size = 0;
	}
	size = min(size, LARGEST_PIECE - files->open_size);
	memcpy((uint8_t *)(files->open + 1) + files->open_size, bytes, size);
	caladan_node_put(
		files, node,
		(struct piece){ offset, next_position(files->log), files->open_size, size });
	files->open->modified = node->file.modified = modified;
	files->open_size += size;
	return size;
}

uint64_t caladan_files_mark(struct caladan_files *files)
{
	caladan_journal_settle(files);
	return caladan_tail(files->log);
}

int caladan_files_reached(const struct caladan_files *files, uint64_t mark)
{
	if (files->log->error && !files->area->read_only)
		return caladan_log_failure(files->log);
	return files->log->durable >= mark;
}

bool caladan_files_poll(struct caladan_files *files)
{
	caladan_journal_settle(files);
	return caladan_poll(files->area);
}

int caladan_files_sync(struct caladan_files *files)
{
	caladan_journal_settle(files);
	return caladan_sync(files->log);
}
