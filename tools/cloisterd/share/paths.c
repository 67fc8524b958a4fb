// SPDX-License-Identifier: GPL-2.0-only
/*
 * The only ways into the folder: a path that openat2() resolves beneath it, or one name without a
 * slash in a folder that was opened so.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "share.h"

#define SPREAD 0x9e3779b97f4a7c15ULL /* 2^64 over the golden ratio */

int path_open(const struct share *share, const char *path, int flags, mode_t mode)
{
	struct open_how how = { .flags = flags | O_NOFOLLOW | O_CLOEXEC,
				.mode = flags & O_CREAT ? mode : 0,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };

	return OR_ERRNO(syscall(SYS_openat2, share->folder, path, &how, sizeof(how)));
}

int path_stat(const struct share *share, const char *path, struct stat *status)
{
	const char *slash = strchr(path, '/');
	int file, result;

	/* With no folder on the way, nothing can lead astray. */
	if (slash == strrchr(path, '/'))
		return OR_ERRNO(fstatat(share->folder, path, status, AT_SYMLINK_NOFOLLOW));
	file = path_open(share, path, O_PATH, 0);
	if (file < 0)
		return file;
	result = OR_ERRNO(fstat(file, status));
	close(file);
	return result;
}

int path_open_plain(const struct share *share, const char *path, int flags, mode_t mode,
		    struct stat *status)
{
	int file = path_open(share, path, flags | O_NONBLOCK | O_NOCTTY, mode);

	if (file < 0 ||
	    (!fstat(file, status) && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))))
		return file;
	close(file);
	return -EPERM;
}

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

int path_step(char path[PATH_MAX], const char *name)
{
	size_t length = strlen(path);
	char *last = strrchr(path, '/');

	if (!length)
		return -ENOENT;
	if (!*name || strchr(name, '/'))
		return -EINVAL;
	if (is_dots(name)) {
		if (name[1] && last)
			*last = '\0';
		return 0;
	}
	if (length + 1 + strlen(name) >= PATH_MAX)
		return -ENAMETOOLONG;
	path[length] = '/';
	memcpy(path + length + 1, name, strlen(name) + 1);
	return 0;
}

/* File systems that are mounted inside the folder have inode numbers of their own. */
struct p9_qid qid_of(const struct share *share, dev_t device, ino_t inode, mode_t mode)
{
	struct p9_qid qid = { .path = inode ^ (device ^ share->device) * SPREAD };

	if (S_ISDIR(mode))
		qid.type = P9_QID_FOLDER;
	if (S_ISLNK(mode))
		qid.type = P9_QID_SYMLINK;
	return qid;
}

/* Linux caches nothing of a file whose version is 0. */
struct p9_qid qid_of_file(const struct share *share, const struct stat *status)
{
	struct p9_qid qid = qid_of(share, status->st_dev, status->st_ino, status->st_mode);

	qid.version = (uint32_t)(status->st_mtim.tv_sec ^ status->st_mtim.tv_nsec) ?: 1;
	return qid;
}

/* Opens the folder of the place's path. The share's own folder is in none. */
static int place_open(const struct share *share, struct place *place)
{
	char *last = strrchr(place->path, '/');

	if (!last)
		return *place->path ? -EBUSY : -ENOENT;
	*last = '\0';
	place->folder = path_open(share, place->path, O_PATH | O_DIRECTORY, 0);
	*last = '/';
	place->name = last + 1;
	return MIN(place->folder, 0);
}

static int place_begin(const struct share *share, const struct fid *fid, struct place *place)
{
	place->folder = -1;
	if (!fid)
		return -EBADF;
	place->user = fid->user;
	memcpy(place->path, fid_path(share, fid), strlen(fid_path(share, fid)) + 1);
	return 0;
}

int place_take_name(struct exchange *exchange, const struct fid *folder, struct place *place)
{
	int status = place_begin(exchange->share, folder, place);
	char name[PATH_MAX];

	take_text(&exchange->in, name, sizeof(name));
	if (status)
		return status;
	if (exchange->in.failed || is_dots(name))
		return -EINVAL;
	return path_step(place->path, name) ?: place_open(exchange->share, place);
}

int place_of_fid(struct share *share, const struct fid *fid, struct place *place)
{
	return place_begin(share, fid, place) ?: place_open(share, place);
}

void place_close(const struct place *place)
{
	if (place->folder >= 0)
		close(place->folder);
}

/* Some file systems have no owners, and what was made there is of use all the same. */
void place_set_owner(const struct place *place, gid_t group)
{
	if (place->user || group)
		(void)!fchownat(place->folder, place->name, place->user, group,
				AT_SYMLINK_NOFOLLOW);
}
