// SPDX-License-Identifier: BSD-2-Clause
/* The calls that take a path. Whoever the program has become, no permission stands in its way. */
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "files/mounts.h"
#include "time/clocks.h"

#define FILE_SYSTEM_ID 1
#define SECTOR_SIZE    512
#define ANY_EXECUTE    (S_IXUSR | S_IXGRP | S_IXOTH)

/* Finds a place where something can be made. */
static long find_free(int base, const char *path, struct place *place)
{
	long result = tree_find(base, path, false, place);

	if (!result)
		return -EEXIST;
	return place->folder ? 0 : result;
}

static mode_t masked(mode_t mode)
{
	return mode & ALLPERMS & ~current_process->inherited.creation_mask;
}

static long create(struct place *place, mode_t mode)
{
	if (place->folder->mount)
		return mount_create(place, mode, NULL);
	place->inode = tree_create(place, mode);
	return place->inode ? 0 : -ENOSPC;
}

long sys_openat(int base, const char *path, int flags, mode_t mode)
{
	bool exclusive = flags & O_CREAT && flags & O_EXCL;
	struct place place;
	long result = tree_find(base, path, !exclusive && !(flags & O_NOFOLLOW), &place);

	if (result && place.folder && flags & O_CREAT) {
		if (place.must_be_folder)
			return -EISDIR;
		return create(&place, S_IFREG | masked(mode)) ?: inode_open(place.inode, flags);
	}
	if (result || exclusive)
		return result ?: -EEXIST;
	if ((flags & O_TMPFILE) == O_TMPFILE)
		return unsupported(EOPNOTSUPP, "O_TMPFILE");
	if (flags & O_DIRECTORY && !S_ISDIR(place.inode->mode))
		return -ENOTDIR;
	return inode_open(place.inode, flags);
}

long sys_open(const char *path, int flags, mode_t mode)
{
	return sys_openat(AT_FDCWD, path, flags, mode);
}

long sys_creat(const char *path, mode_t mode)
{
	return sys_open(path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

static struct stat status_of(const struct inode *inode)
{
	struct stat status = { .st_dev = inode->mount ? inode->mount->device : FILE_SYSTEM_ID,
			       .st_ino = inode->number,
			       .st_nlink = inode->parent != NULL,
			       .st_mode = inode->mode,
			       .st_uid = inode->user,
			       .st_gid = inode->group,
			       .st_blksize = inode->large ? LARGE_SIZE : FRAME_SIZE };

	if (inode->contents)
		status.st_size = inode->contents->size;
	else if (inode->target)
		status.st_size = strlen(inode->target);
	status.st_blocks = howmany(status.st_size, SECTOR_SIZE);
	status.st_atim = status.st_mtim = status.st_ctim = to_timespec(inode->modified);
	return status;
}

long sys_fstat(int descriptor, struct stat *status)
{
	struct file *file = file_of(descriptor);
	long result = file && file_is_mounted(file) ? mount_describe(file) : 0;

	if (!file || result)
		return result ?: -EBADF;
	*status = file->inode ? status_of(file->inode)
			      : (struct stat){ .st_ino = (uintptr_t)file,
					       .st_nlink = 1,
					       .st_mode = file->type->mode | S_IRUSR | S_IWUSR,
					       .st_blksize = FRAME_SIZE };
	return 0;
}

long sys_newfstatat(int base, const char *path, struct stat *status, int flags)
{
	struct place place;
	long result;

	if (flags & AT_EMPTY_PATH && !*path) {
		if (base != AT_FDCWD)
			return sys_fstat(base, status);
		path = ".";
	}
	result = tree_find(base, path, !(flags & AT_SYMLINK_NOFOLLOW), &place);
	if (!result)
		*status = status_of(place.inode);
	return result;
}

long sys_stat(const char *path, struct stat *status)
{
	return sys_newfstatat(AT_FDCWD, path, status, 0);
}

long sys_lstat(const char *path, struct stat *status)
{
	return sys_newfstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static long describe_file_system(struct inode *inode, struct statfs *status)
{
	bool large = inode && inode->large;
	uint64_t block = large ? LARGE_SIZE : FRAME_SIZE;
	uint64_t free = large ? frames_free_large_pages() : frames_free_bytes() / block;

	if (inode && inode->mount)
		return mount_space(inode, status);
	*status = (struct statfs){ .f_type = large ? HUGETLBFS_MAGIC : TMPFS_MAGIC,
				   .f_bsize = block,
				   .f_frsize = block,
				   .f_blocks = frames_total_bytes() / block,
				   .f_bfree = free,
				   .f_bavail = free,
				   .f_namelen = NAME_MAX };
	return 0;
}

long sys_statfs(const char *path, struct statfs *status)
{
	struct place place;

	return tree_find(AT_FDCWD, path, true, &place) ?: describe_file_system(place.inode, status);
}

long sys_fstatfs(int descriptor, struct statfs *status)
{
	const struct file *file = file_of(descriptor);

	return file ? describe_file_system(file->inode, status) : -EBADF;
}

long sys_faccessat2(int base, const char *path, int access, int flags)
{
	struct place place;
	long result = tree_find(base, path, !(flags & AT_SYMLINK_NOFOLLOW), &place);

	if (result || !(access & X_OK) || S_ISDIR(place.inode->mode))
		return result;
	return place.inode->mode & ANY_EXECUTE ? 0 : -EACCES;
}

long sys_faccessat(int base, const char *path, int access)
{
	return sys_faccessat2(base, path, access, 0);
}

long sys_access(const char *path, int access)
{
	return sys_faccessat(AT_FDCWD, path, access);
}

long sys_readlinkat(int base, const char *path, char *buffer, int size)
{
	struct place place;
	long result = tree_find(base, path, false, &place);

	if (result || size <= 0 || !place.inode->target)
		return result ?: -EINVAL;
	size = strnlen(place.inode->target, size);
	memcpy(buffer, place.inode->target, size);
	return size;
}

long sys_readlink(const char *path, char *buffer, int size)
{
	return sys_readlinkat(AT_FDCWD, path, buffer, size);
}

long sys_symlinkat(const char *target, int base, const char *path)
{
	size_t size = strnlen(target, PATH_MAX);
	struct place place;
	long result = find_free(base, path, &place);

	if (!size || size == PATH_MAX)
		return size ? -ENAMETOOLONG : -ENOENT;
	if (!result && place.folder->mount)
		return mount_create(&place, S_IFLNK | ACCESSPERMS, target);
	return result ?: tree_create_link(&place, target, size) ? 0 : -ENOSPC;
}

long sys_symlink(const char *target, const char *path)
{
	return sys_symlinkat(target, AT_FDCWD, path);
}

/* An inode has one name. But a socket is only its number, and servers link theirs to replace them.
 */
long sys_linkat(int from_base, const char *from_path, int to_base, const char *to_path, int flags)
{
	struct place from, to;
	long result = tree_find(from_base, from_path, flags & AT_SYMLINK_FOLLOW, &from);
	struct inode model = result ? (struct inode){ 0 } : *from.inode;

	result = result ?: find_free(to_base, to_path, &to);
	if (result)
		return result;
	if (!S_ISSOCK(model.mode) || to.folder->mount)
		return unsupported(EPERM, "a hard link");
	result = create(&to, model.mode);
	if (!result)
		to.inode->number = model.number;
	return result;
}

long sys_link(const char *from, const char *to)
{
	return sys_linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

long sys_mkdirat(int base, const char *path, mode_t mode)
{
	struct place place;

	return find_free(base, path, &place) ?: create(&place, S_IFDIR | masked(mode));
}

long sys_mkdir(const char *path, mode_t mode)
{
	return sys_mkdirat(AT_FDCWD, path, mode);
}

/* Whether what is at the place can give way, to a folder or to something else. */
static long check_removal(const struct place *place, bool for_folder)
{
	if (S_ISDIR(place->inode->mode) != for_folder)
		return for_folder ? -ENOTDIR : -EISDIR;
	if (!place->inode->mount && !list_is_empty(&place->inode->children))
		return -ENOTEMPTY;
	return place->inode->parent == place->folder ? 0 : -EINVAL; /* "." or ".." */
}

long sys_unlinkat(int base, const char *path, int flags)
{
	struct place place;
	long result =
		tree_find(base, path, false, &place) ?: check_removal(&place, flags & AT_REMOVEDIR);

	if (!result && place.inode->mount)
		return mount_remove(place.inode);
	if (result)
		return result;
	inode_announce(place.inode, IN_DELETE_SELF);
	inode_announce(place.inode, IN_DELETE);
	tree_remove(place.inode);
	return 0;
}

long sys_unlink(const char *path)
{
	return sys_unlinkat(AT_FDCWD, path, 0);
}

long sys_rmdir(const char *path)
{
	return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

static bool lies_in(const struct inode *inner, const struct inode *outer)
{
	while (inner && inner != outer && inner != inner->parent)
		inner = inner->parent;
	return inner == outer;
}

long sys_renameat2(int from_base, const char *from_path, int to_base, const char *to_path,
		   unsigned int flags)
{
	struct place from, to;
	long result = tree_find(from_base, from_path, false, &from);

	if (result || flags & ~RENAME_NOREPLACE)
		return result ?: unsupported(EINVAL, "renameat2 with the flags %#x", flags);
	result = tree_find(to_base, to_path, false, &to);
	if (!to.folder)
		return result ?: -EBUSY;
	if (to.inode && flags & RENAME_NOREPLACE)
		return -EEXIST;
	if (to.inode == from.inode)
		return 0;
	if (lies_in(to.folder, from.inode))
		return -EINVAL;
	if (to.inode && lies_in(from.inode, to.inode))
		return -ENOTEMPTY;
	result = to.inode ? check_removal(&to, S_ISDIR(from.inode->mode)) : 0;
	if (result)
		return result;
	if (from.inode->mount || to.folder->mount || (to.inode && to.inode->mount))
		return mount_rename(from.inode, &to);
	return tree_rename(from.inode, &to) ? 0 : -ENOSPC;
}

long sys_renameat(int from_base, const char *from, int to_base, const char *to)
{
	return sys_renameat2(from_base, from, to_base, to, 0);
}

long sys_rename(const char *from, const char *to)
{
	return sys_renameat(AT_FDCWD, from, AT_FDCWD, to);
}

long sys_truncate(const char *path, uint64_t size)
{
	struct place place;

	return tree_find(AT_FDCWD, path, true, &place) ?: inode_resize(place.inode, size);
}

static long change_mode(struct inode *inode, mode_t mode)
{
	if (inode && inode->mount)
		return mount_change(inode, NULL, ATTRIBUTE_MODE, mode & ALLPERMS);
	if (inode) {
		inode->mode = (inode->mode & S_IFMT) | (mode & ALLPERMS);
		inode_announce(inode, IN_ATTRIB);
	}
	return 0;
}

long sys_fchmodat(int base, const char *path, mode_t mode)
{
	struct place place;

	return tree_find(base, path, true, &place) ?: change_mode(place.inode, mode);
}

long sys_chmod(const char *path, mode_t mode)
{
	return sys_fchmodat(AT_FDCWD, path, mode);
}

long sys_fchmod(int descriptor, mode_t mode)
{
	return file_of(descriptor) ? change_mode(file_of(descriptor)->inode, mode) : -EBADF;
}

long sys_umask(mode_t mask)
{
	mode_t old = current_process->inherited.creation_mask;

	current_process->inherited.creation_mask = mask & ACCESSPERMS;
	return old;
}

static long enter(struct inode *folder, struct inode **role)
{
	if (!folder || !S_ISDIR(folder->mode))
		return -ENOTDIR;
	folder->references++;
	inode_release(*role);
	*role = folder;
	return 0;
}

long sys_chdir(const char *path)
{
	struct place place;

	return tree_find(AT_FDCWD, path, true, &place)
		       ?: enter(place.inode, &current_process->inherited.folder);
}

long sys_fchdir(int descriptor)
{
	const struct file *file = file_of(descriptor);

	return file ? enter(file->inode, &current_process->inherited.folder) : -EBADF;
}

long sys_chroot(const char *path)
{
	struct place place;

	return tree_find(AT_FDCWD, path, true, &place)
		       ?: enter(place.inode, &current_process->inherited.root);
}

long sys_getcwd(char *buffer, size_t size)
{
	char room[PATH_MAX];
	long length = inode_path(current_process->inherited.folder, room);

	if (length < 0 || (size_t)length > size)
		return length < 0 ? length : -ERANGE;
	memcpy(buffer, room + PATH_MAX - length, length);
	return length;
}
