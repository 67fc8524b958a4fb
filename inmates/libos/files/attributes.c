// SPDX-License-Identifier: BSD-2-Clause
/* The calls that set a file's owner and time, and statx(). */
#include "files/mounts.h"

#define UNCHANGED UINT32_MAX

long sys_newfstatat(int base, const char *path, struct stat *status, int flags);

/* A null path stands for the descriptor itself. A pipe or a socket has no inode to find. */
static long find(int base, const char *path, int flags, struct inode **inode)
{
	const struct file *file;
	struct place place;
	long result;

	if (!path || (flags & AT_EMPTY_PATH && !*path)) {
		file = file_of(base);
		*inode = file ? file->inode : NULL;
		return file ? 0 : -EBADF;
	}
	result = tree_find(base, path, !(flags & AT_SYMLINK_NOFOLLOW), &place);
	*inode = place.inode;
	return result;
}

long sys_fchownat(int base, const char *path, uid_t user, gid_t group, int flags)
{
	struct inode *inode;
	long result = find(base, path, flags, &inode);

	if (inode && user != UNCHANGED)
		inode->user = user;
	if (inode && group != UNCHANGED)
		inode->group = group;
	if (inode)
		inode_announce(inode, IN_ATTRIB);
	return result;
}

long sys_chown(const char *path, uid_t user, gid_t group)
{
	return sys_fchownat(AT_FDCWD, path, user, group, 0);
}

long sys_lchown(const char *path, uid_t user, gid_t group)
{
	return sys_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}

long sys_fchown(int descriptor, uid_t user, gid_t group)
{
	return sys_fchownat(descriptor, NULL, user, group, 0);
}

/* A file has one time, that of its last change. */
long sys_utimensat(int base, const char *path, const struct timespec *times, int flags)
{
	struct timespec wanted = times ? times[1] : (struct timespec){ .tv_nsec = UTIME_NOW };
	long time = wanted.tv_nsec == UTIME_NOW ? (long)(node_epoch() + node_time())
						: from_timespec(&wanted);
	struct inode *inode;
	long result = find(base, path, flags, &inode);

	if (!inode || wanted.tv_nsec == UTIME_OMIT)
		return result;
	if (time < 0)
		return time;
	inode->modified = time;
	inode_announce(inode, IN_ATTRIB);
	return inode->mount ? mount_change(inode, NULL, ATTRIBUTE_TIME, time) : 0;
}

static struct statx_timestamp stamp_of(struct timespec time)
{
	return (struct statx_timestamp){ .tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec };
}

long sys_statx(int base, const char *path, int flags, unsigned int mask, struct statx *status)
{
	struct stat plain;
	long result = sys_newfstatat(base, path, &plain, flags);

	(void)mask;
	if (result)
		return result;
	*status = (struct statx){ .stx_mask = STATX_BASIC_STATS,
				  .stx_blksize = plain.st_blksize,
				  .stx_nlink = plain.st_nlink,
				  .stx_uid = plain.st_uid,
				  .stx_gid = plain.st_gid,
				  .stx_mode = plain.st_mode,
				  .stx_ino = plain.st_ino,
				  .stx_size = plain.st_size,
				  .stx_blocks = plain.st_blocks,
				  .stx_atime = stamp_of(plain.st_atim),
				  .stx_ctime = stamp_of(plain.st_ctim),
				  .stx_mtime = stamp_of(plain.st_mtim),
				  .stx_dev_minor = plain.st_dev };
	return 0;
}
