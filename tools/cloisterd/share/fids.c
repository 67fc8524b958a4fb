// SPDX-License-Identifier: GPL-2.0-only
/* The table of fids. Clients use small numbers, so a fid nearly always has the slot of its own. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "share.h"

static size_t slot_of(const struct share *share, const struct fid *fid)
{
	return fid - share->state->fids;
}

struct fid *fid_find(struct share *share, uint32_t number)
{
	struct fid *fids = share->state->fids, *own = &fids[number % MAX_FIDS];

	if (own->used && own->number == number)
		return own;
	for (struct fid *fid = fids; fid < fids + share->state->slots_touched; fid++)
		if (fid->used && fid->number == number)
			return fid;
	return NULL;
}

struct fid *fid_take(struct exchange *exchange)
{
	uint32_t number = TAKE(&exchange->in, uint32_t);

	return exchange->in.failed ? NULL : fid_find(exchange->share, number);
}

struct fid *fid_free_slot(struct share *share, uint32_t number)
{
	struct fid *fids = share->state->fids;

	if (number < MAX_FIDS && !fids[number].used)
		return &fids[number];
	for (struct fid *fid = fids; fid < fids + MAX_FIDS; fid++)
		if (!fid->used)
			return fid;
	return NULL;
}

const char *fid_path(const struct share *share, const struct fid *fid)
{
	return share->state->paths[slot_of(share, fid)];
}

static void copy_path(char to[PATH_MAX], const char *from)
{
	memmove(to, from, strlen(from) + 1);
}

static void replace_file(struct share *share, size_t slot, int file)
{
	if (share->files[slot] >= 0)
		close(share->files[slot]);
	share->files[slot] = file;
}

void fid_set(struct share *share, struct fid *fid, struct fid value, const char *path, int file)
{
	struct share_state *state = share->state;
	size_t slot = slot_of(share, fid);

	state->undo.request_end = 0;
	kill_barrier();
	state->undo.slot = slot;
	state->undo.fid = *fid;
	copy_path(state->undo.path, state->paths[slot]);
	state->slots_touched = MAX(state->slots_touched, slot + 1);
	kill_barrier();
	state->undo.request_end = share->state->request_end;
	kill_barrier();
	*fid = value;
	copy_path(state->paths[slot], path);
	replace_file(share, slot, file);
}

void fid_undo(struct share *share)
{
	struct share_state *state = share->state;

	if (state->undo.request_end != share->state->request_end)
		return;
	state->fids[state->undo.slot] = state->undo.fid;
	copy_path(state->paths[state->undo.slot], state->undo.path);
}

int fid_file(struct share *share, const struct fid *fid)
{
	int *kept = &share->files[slot_of(share, fid)], file;
	struct stat status;

	if (!fid->open)
		return -EBADF;
	if (*kept >= 0)
		return *kept;
	/* An earlier server opened it. */
	file = path_open_plain(share, fid_path(share, fid), (int)fid->flags, 0, &status);
	if (file < 0)
		return file == -ENOENT ? -ESTALE : file;
	if (status.st_ino == fid->inode)
		return *kept = file;
	close(file);
	return -ESTALE;
}

int fid_stat(struct share *share, const struct fid *fid, struct stat *status)
{
	int file;

	if (!fid->open)
		return path_stat(share, fid_path(share, fid), status);
	file = fid_file(share, fid);
	return file < 0 ? file : OR_ERRNO(fstat(file, status));
}

void fids_move(struct share *share, const char *from, const char *to)
{
	struct share_state *state = share->state;
	size_t length = strlen(from);
	char moved[PATH_MAX];

	for (size_t slot = 0; slot < state->slots_touched; slot++) {
		char *path = state->paths[slot];

		if (!state->fids[slot].used || strncmp(path, from, length) != 0 ||
		    (path[length] && path[length] != '/'))
			continue;
		if (!to || snprintf(moved, sizeof(moved), "%s%s", to, path + length) >= PATH_MAX)
			*moved = '\0';
		copy_path(path, moved);
	}
}

void fids_clear(struct share *share)
{
	struct share_state *state = share->state;

	state->undo.request_end = 0;
	for (size_t slot = 0; slot < state->slots_touched; slot++) {
		state->fids[slot].used = false;
		replace_file(share, slot, -1);
	}
	kill_barrier();
	state->slots_touched = 0;
}
