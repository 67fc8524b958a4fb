// SPDX-License-Identifier: BSD-2-Clause
/*
 * Frees the log's start, a step at a time, by appending again what is still true of it.
 *
 * A step appends no more than it frees, but for an entry's cost for each piece. So it can always be
 * taken while that and the reserve are free, which the limit on the files' size sees to.
 */
#include "internal.h"

#define RESERVE_SHARE 8
#define LARGEST_STEP  (4 << 20)
/* Opening reads the whole log, so it is kept below twice the files' size and this. */
#define STALE_ALLOWED	     (32 << 20)
#define STEPS_A_WRITTEN_STEP 4
#define MOST_LAPS	     2

static uint64_t reserve_of(const struct caladan_files *files)
{
	return files->log->capacity / RESERVE_SHARE;
}

static uint64_t step_of(const struct caladan_files *files)
{
	return min(reserve_of(files) / 2, LARGEST_STEP);
}

void caladan_files_space(const struct caladan_files *files, uint64_t *total, uint64_t *available)
{
	*total = files->log->capacity - 2 * reserve_of(files);
	*available = *total - min(*total, files->live);
}

int caladan_files_check_space(const struct caladan_files *files, uint64_t size, bool replaces)
{
	uint64_t total, available;

	caladan_files_space(files, &total, &available);
	if (files->live + size > total + (replaces ? reserve_of(files) / 4 : 0))
		return fail(ENOSPC, "the files' log is full");
	return 0;
}

static int move_bytes(struct caladan_files *files, struct node *node, struct caladan_entry entry)
{
	const struct change *change = entry.data;
	uint64_t offset = change->offset, end = offset + entry.size - sizeof(*change);
	const struct piece *piece;

	while ((piece = caladan_pieces_from(&node->pieces, offset)) && piece->offset < end) {
		ssize_t moved = piece->size;

		offset = piece->offset;
		if (piece->position == entry.position)
			moved = caladan_journal_write(files, node, offset,
						      (const uint8_t *)(change + 1) + piece->skip,
						      piece->size, node->file.modified);
		if (moved < 0)
			return moved;
		offset += moved;
	}
	return 0;
}

static int move_entry(struct caladan_files *files, struct caladan_entry entry)
{
	const struct change *change = entry.data;
	struct node *node = change->file < files->capacity ? files->nodes[change->file] : NULL;

	if (node && change->type == CHANGE_BYTES)
		return move_bytes(files, node, entry);
	if (node && node->position == entry.position)
		return caladan_journal_note(files, node, caladan_change_of(node), node->file.name);
	return 0;
}

static int take_step(struct caladan_files *files)
{
	uint64_t position = files->log->head;
	uint64_t end = min(position + step_of(files), caladan_files_mark(files));
	int result = files->log->durable < end ? caladan_files_sync(files) : 0;

	while (!result && position < end) {
		result = caladan_journal_read(files, position);
		if (result <= 0)
			break;
		position = files->entry.next;
		result = move_entry(files, files->entry);
	}
	caladan_journal_settle(files);
	if (!result)
		result =
			caladan_trim(files->log, position, NULL, NULL) ?: caladan_files_sync(files);
	files->cleaned_at = caladan_tail(files->log);
	return result;
}

static bool is_short(const struct caladan_files *files)
{
	return writable_end(files->log) - caladan_tail(files->log) <
	       reserve_of(files) + ENTRY_COST * files->piece_count;
}

int caladan_files_make_room(struct caladan_files *files)
{
	const struct caladan_log *log = files->log;
	uint64_t tail = caladan_tail(log);
	int error = log->error ? caladan_log_failure(log) : 0;

	if (!error && tail - log->head > 2 * files->live + STALE_ALLOWED &&
	    tail - files->cleaned_at >= step_of(files) / STEPS_A_WRITTEN_STEP)
		error = take_step(files);
	for (uint64_t steps = 0; !error && is_short(files); steps++) {
		if (steps > MOST_LAPS * log->capacity / step_of(files))
			return fail(ENOSPC, "the files' log is full");
		error = take_step(files);
	}
	return error;
}
