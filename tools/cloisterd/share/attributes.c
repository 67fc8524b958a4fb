// SPDX-License-Identifier: GPL-2.0-only
/* The requests about files' attributes and locks. */
#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "share.h"

#define UNCHANGED_ID ((uint32_t)-1)

static struct p9_time time_of(struct timespec time)
{
	return (struct p9_time){ time.tv_sec, time.tv_nsec };
}

int serve_getattr(struct exchange *exchange)
{
	const struct fid *fid = fid_take(exchange);
	struct p9_attributes attributes;
	struct stat status;
	int result = fid ? fid_stat(exchange->share, fid, &status) : -EBADF;

	if (result)
		return result;
	attributes = (struct p9_attributes){
		.valid = P9_STATS_BASIC,
		.qid = qid_of_file(exchange->share, &status),
		.mode = status.st_mode,
		.uid = status.st_uid,
		.gid = status.st_gid,
		.links = status.st_nlink,
		.device = status.st_rdev,
		.size = status.st_size,
		.block_size = status.st_blksize,
		.blocks = status.st_blocks,
		.accessed = time_of(status.st_atim),
		.modified = time_of(status.st_mtim),
		.changed = time_of(status.st_ctim),
	};
	put(&exchange->out, &attributes, sizeof(attributes));
	return 0;
}

static struct timespec new_time(struct p9_time time, bool set, bool given)
{
	if (set && given)
		return (struct timespec){ (time_t)time.seconds, (long)time.nanoseconds };
	return (struct timespec){ .tv_nsec = set ? UTIME_NOW : UTIME_OMIT };
}

/* Changes the file `name` in the folder `file`, or with no name, `file` itself. */
static int change(int file, const char *name, bool is_folder, const struct p9_changes *changes)
{
	uint32_t valid = changes->valid;
	mode_t mode = harmless_mode(changes->mode, is_folder);
	const struct timespec times[] = {
		new_time(changes->accessed, valid & P9_SET_ATIME, valid & P9_ATIME_GIVEN),
		new_time(changes->modified, valid & P9_SET_MTIME, valid & P9_MTIME_GIVEN),
	};

	if (valid & P9_SET_MODE && mode != (changes->mode & ALLPERMS))
		return -EPERM;
	if (valid & P9_SET_SIZE && ftruncate(name ? -1 : file, (off_t)changes->size))
		return name ? -EINVAL : -errno;
	if (valid & (P9_SET_UID | P9_SET_GID) &&
	    fchownat(file, name ?: "", valid & P9_SET_UID ? changes->uid : UNCHANGED_ID,
		     valid & P9_SET_GID ? changes->gid : UNCHANGED_ID,
		     AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (valid & P9_SET_MODE && (name ? fchmodat(file, name, mode, 0) : fchmod(file, mode)))
		return -errno;
	if (!(valid & (P9_SET_ATIME | P9_SET_MTIME)))
		return 0;
	return OR_ERRNO(name ? utimensat(file, name, times, AT_SYMLINK_NOFOLLOW)
			     : futimens(file, times));
}

/*
 * Symbolic links, pipes and sockets cannot be opened. fchmodat() would follow a link that took a
 * pipe's place just now, were it not for the mount that backing.c makes.
 */
static int change_by_name(struct share *share, const struct fid *fid, mode_t type,
			  const struct p9_changes *changes)
{
	struct place place;
	int status;

	if (S_ISCHR(type) || S_ISBLK(type))
		return -EPERM;
	if (S_ISLNK(type) && changes->valid & P9_SET_MODE)
		return -EOPNOTSUPP;
	status = place_of_fid(share, fid, &place)
			 ?: change(place.folder, place.name, false, changes);
	place_close(&place);
	return status;
}

int serve_setattr(struct exchange *exchange)
{
	struct share *share = exchange->share;
	const struct fid *fid = fid_take(exchange);
	const struct p9_changes changes = TAKE(&exchange->in, struct p9_changes);
	bool resizes = changes.valid & P9_SET_SIZE;
	struct stat status;
	int file, result;

	if (exchange->in.failed)
		return -EINVAL;
	result = fid ? fid_stat(share, fid, &status) : -EBADF;
	if (result)
		return result;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return change_by_name(share, fid, status.st_mode, &changes);
	if (fid->open && (!resizes || fid->flags & O_ACCMODE))
		return change(fid_file(share, fid), NULL, S_ISDIR(status.st_mode), &changes);
	file = path_open_plain(share, fid_path(share, fid), resizes ? O_WRONLY : O_RDONLY, 0,
			       &status);
	if (file < 0)
		return file;
	result = change(file, NULL, S_ISDIR(status.st_mode), &changes);
	close(file);
	return result;
}

/* Returns the fid's file, for O_PATH's uses. */
static int take_path(struct exchange *exchange)
{
	const struct fid *fid = fid_take(exchange);

	return fid ? path_open(exchange->share, fid_path(exchange->share, fid), O_PATH, 0) : -EBADF;
}

int serve_readlink(struct exchange *exchange)
{
	int file = take_path(exchange), size;
	char target[PATH_MAX];

	if (file < 0)
		return file;
	size = OR_ERRNO(readlinkat(file, "", target, sizeof(target) - 1));
	close(file);
	if (size < 0)
		return size == -ENOENT ? -EINVAL : size;
	target[size] = '\0';
	put_text(&exchange->out, target);
	return 0;
}

int serve_statfs(struct exchange *exchange)
{
	int file = take_path(exchange), result;
	struct p9_statfs reply;
	struct statfs status;

	if (file < 0)
		return file;
	result = OR_ERRNO(fstatfs(file, &status));
	close(file);
	if (result)
		return result;
	reply = (struct p9_statfs){ .type = status.f_type,
				    .block_size = status.f_bsize,
				    .blocks = status.f_blocks,
				    .free_blocks = status.f_bfree,
				    .available_blocks = status.f_bavail,
				    .files = status.f_files,
				    .free_files = status.f_ffree,
				    .name_length = status.f_namelen };
	put(&exchange->out, &reply, sizeof(reply));
	return 0;
}

/*
 * A cell's kernel settles locks among its own programs before it asks. None is taken in root, where
 * it would let a cell block root's programs for ever.
 */
int serve_lock(struct exchange *exchange)
{
	PUT(&exchange->out, uint8_t, P9_LOCK_TAKEN);
	return fid_take(exchange) ? 0 : -EBADF;
}

/* The reply is the request's description of the lock, with another type. */
int serve_getlock(struct exchange *exchange)
{
	struct cursor *in = &exchange->in;

	if (!fid_take(exchange))
		return -EBADF;
	if (!cursor_advance(in, sizeof(uint8_t)))
		return -EINVAL;
	PUT(&exchange->out, uint8_t, P9_UNLOCKED);
	put(&exchange->out, in->at, in->end - in->at);
	return 0;
}
