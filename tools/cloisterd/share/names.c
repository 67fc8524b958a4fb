// SPDX-License-Identifier: GPL-2.0-only
/* The requests that make, move and remove names. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "share.h"

/* A repeated request may meet its own work, with this errno. */
static int unless_done(const struct exchange *exchange, int status, int failure)
{
	return exchange->repeated && status == -failure ? 0 : status;
}

/* `make` takes its own fields from the request. The new file's group comes after them. */
static int make_name(struct exchange *exchange,
		     int (*make)(struct exchange *exchange, const struct place *place))
{
	struct place place;
	struct stat status;
	int result = place_take_name(exchange, fid_take(exchange), &place);

	if (!result)
		result = unless_done(exchange, make(exchange, &place), EEXIST);
	if (!result) {
		place_set_owner(&place, TAKE(&exchange->in, uint32_t));
		result = OR_ERRNO(fstatat(place.folder, place.name, &status, AT_SYMLINK_NOFOLLOW));
	}
	if (!result)
		PUT(&exchange->out, struct p9_qid, qid_of_file(exchange->share, &status));
	place_close(&place);
	return result;
}

static int make_folder(struct exchange *exchange, const struct place *place)
{
	mode_t mode = harmless_mode(TAKE(&exchange->in, uint32_t), true);

	return exchange->in.failed ? -EINVAL : OR_ERRNO(mkdirat(place->folder, place->name, mode));
}

int serve_mkdir(struct exchange *exchange)
{
	return make_name(exchange, make_folder);
}

static int make_symlink(struct exchange *exchange, const struct place *place)
{
	char target[PATH_MAX];

	take_text(&exchange->in, target, sizeof(target));
	if (exchange->in.failed)
		return -EINVAL;
	return OR_ERRNO(symlinkat(target, place->folder, place->name));
}

int serve_symlink(struct exchange *exchange)
{
	return make_name(exchange, make_symlink);
}

static bool is_harmless_type(mode_t mode)
{
	return S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISLNK(mode);
}

static int make_node(struct exchange *exchange, const struct place *place)
{
	mode_t mode = TAKE(&exchange->in, uint32_t);

	cursor_advance(&exchange->in, 2 * sizeof(uint32_t)); /* a device's numbers */
	if (exchange->in.failed)
		return -EINVAL;
	if (!is_harmless_type(mode))
		return -EPERM;
	return OR_ERRNO(mknodat(place->folder, place->name,
				(mode & S_IFMT) | harmless_mode(mode, false), 0));
}

int serve_mknod(struct exchange *exchange)
{
	return make_name(exchange, make_node);
}

/* A second name would keep a set-uid program or a device after root has removed the first. */
static int add_name(const struct place *old, const struct place *new)
{
	struct stat status;

	if (fstatat(old->folder, old->name, &status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!is_harmless_type(status.st_mode) || status.st_mode & (S_ISUID | S_ISGID))
		return -EPERM;
	return OR_ERRNO(linkat(old->folder, old->name, new->folder, new->name, 0));
}

int serve_link(struct exchange *exchange)
{
	const struct fid *folder = fid_take(exchange);
	struct place old, new;
	int found = place_of_fid(exchange->share, fid_take(exchange), &old);
	int status = place_take_name(exchange, folder, &new) ?: found ?: add_name(&old, &new);

	place_close(&old);
	place_close(&new);
	return unless_done(exchange, status, EEXIST);
}

static int move(struct exchange *exchange, const struct place *old, const struct place *new)
{
	int status = OR_ERRNO(renameat(old->folder, old->name, new->folder, new->name));

	if (!strcmp(old->path, new->path) || unless_done(exchange, status, ENOENT))
		return status;
	if (!status)
		fids_move(exchange->share, new->path, NULL);
	fids_move(exchange->share, old->path, new->path);
	return 0;
}

/* Takes the new place from the request. `found` is the status of the old one. */
static int move_from(struct exchange *exchange, const struct place *old, int found)
{
	struct place new;
	int status = place_take_name(exchange, fid_take(exchange), &new);

	status = found ?: status ?: move(exchange, old, &new);
	place_close(old);
	place_close(&new);
	return status;
}

int serve_rename(struct exchange *exchange)
{
	struct place old;

	return move_from(exchange, &old, place_of_fid(exchange->share, fid_take(exchange), &old));
}

int serve_renameat(struct exchange *exchange)
{
	struct place old;

	return move_from(exchange, &old, place_take_name(exchange, fid_take(exchange), &old));
}

static int remove_name(struct exchange *exchange, const struct place *place, int flags)
{
	int status = OR_ERRNO(unlinkat(place->folder, place->name, flags));

	if (unless_done(exchange, status, ENOENT))
		return status;
	fids_move(exchange->share, place->path, NULL);
	return 0;
}

int serve_unlinkat(struct exchange *exchange)
{
	struct place place;
	int status = place_take_name(exchange, fid_take(exchange), &place);
	int flags = (int)TAKE(&exchange->in, uint32_t) & AT_REMOVEDIR;

	if (!status)
		status = exchange->in.failed ? -EINVAL : remove_name(exchange, &place, flags);
	place_close(&place);
	return status;
}

/* The fid goes even if the file stays. */
int serve_remove(struct exchange *exchange)
{
	struct share *share = exchange->share;
	struct fid *fid = fid_take(exchange);
	struct place place;
	int status, flags;

	if (!fid)
		return -EBADF;
	status = place_of_fid(share, fid, &place);
	flags = S_ISDIR(fid->type) ? AT_REMOVEDIR : 0;
	fid_set(share, fid, (struct fid){ 0 }, "", -1);
	if (!status)
		status = share->read_only ? -EROFS : remove_name(exchange, &place, flags);
	place_close(&place);
	return status;
}
