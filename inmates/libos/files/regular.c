// SPDX-License-Identifier: BSD-2-Clause
/* Open regular files and folders. */
#include <dirent.h>
#include <linux/falloc.h>
#include <sys/file.h>

#include "files/mounts.h"
#include "memory/space.h"
#include "threads/thread.h"

#define MEMFD_MODE	(S_IFREG | 0777)
#define LOCK_RETRY_TIME MILLISECOND
#define PUNCH		(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)

static long read_regular(struct file *file, struct buffers *buffers, uint64_t offset)
{
	const struct contents *contents = file->inode->contents;
	uint64_t end = offset;

	while (buffers->left && end < contents->size) {
		struct iovec piece = buffers_next(buffers, contents->size - end);

		contents_read(contents, end, piece.iov_base, piece.iov_len);
		end += piece.iov_len;
	}
	return end - offset;
}

static long write_regular(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct iovec piece = buffers_next(buffers, buffers->left);
	size_t written;

	if (offset + piece.iov_len > MAX_CONTENTS_SIZE)
		return -EFBIG;
	file->inode->modified = node_epoch() + node_time();
	written = contents_write(file->inode->contents, offset, piece.iov_base, piece.iov_len);
	if (written < piece.iov_len)
		buffers->left = 0;
	inode_announce(file->inode, IN_MODIFY);
	return written ? (long)written : -ENOSPC;
}

static long map_regular(struct file *file, struct region *region, uint64_t size)
{
	struct contents *contents = file->inode->contents;

	if (file->inode->large) { /* as on hugetlbfs, the file grows to hold the mapping */
		if (region->offset % LARGE_SIZE)
			return -EINVAL;
		contents->size = MAX(contents->size, align_up(region->offset + size, LARGE_SIZE));
		region->backing = BACKING_SHARED;
	}
	region->contents = contents;
	contents->references++;
	return 0;
}

static void close_regular(struct file *file)
{
	if (file_is_writable(file))
		inode_announce(file->inode, IN_CLOSE_WRITE);
}

static const struct file_type regular_type = { .seekable = true,
					       .read = read_regular,
					       .write = write_regular,
					       .map = map_regular,
					       .close = close_regular };
static const struct file_type folder_type = { .seekable = true };

static long open_as(const struct file_type *type, struct inode *inode, int flags)
{
	struct file *file = file_create(type, sizeof(*file), flags);

	if (file) {
		file->inode = inode;
		inode->references++;
	}
	return descriptor_add(file, flags);
}

static long open_unnamed(mode_t mode, bool large, void (*show)(struct contents *), int flags)
{
	struct inode *inode = inode_create(mode, large);
	long result;

	if (!inode)
		return -ENOMEM;
	if (show)
		show(inode->contents);
	result = open_as(&regular_type, inode, flags);
	inode_release(inode);
	return result;
}

long inode_open(struct inode *inode, int flags)
{
	bool writes = (flags & O_ACCMODE) != O_RDONLY;

	if (flags & O_PATH)
		return open_as(&folder_type, inode, flags);
	if (inode->open)
		return inode->open(inode, flags);
	if (S_ISDIR(inode->mode) && (writes || flags & O_CREAT))
		return -EISDIR;
	if (inode->mount && (S_ISDIR(inode->mode) || S_ISREG(inode->mode)))
		return mount_open(inode, flags);
	if (S_ISDIR(inode->mode))
		return open_as(&folder_type, inode, flags);
	if (!S_ISREG(inode->mode))
		return S_ISLNK(inode->mode) ? -ELOOP : -ENXIO;
	if (inode->show)
		return writes ? -EACCES : open_unnamed(inode->mode, false, inode->show, flags);
	return (writes && flags & O_TRUNC ? inode_resize(inode, 0) : 0)
		       ?: open_as(&regular_type, inode, flags);
}

long sys_memfd_create(const char *name, unsigned int flags)
{
	unsigned int large_order = flags >> MAP_HUGE_SHIFT;

	(void)name;
	if (large_order && 1ULL << large_order != LARGE_SIZE)
		return -EINVAL;
	return open_unnamed(MEMFD_MODE, flags & MFD_HUGETLB, NULL,
			    O_RDWR | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}

static long erase(struct contents *contents, uint64_t start, uint64_t end)
{
	GUARD_MEMORY;

	if (contents->pins)
		return -EBUSY; /* a device may still write there */
	space_withdraw(contents, start, end);
	return contents_erase(contents, start, end) ? 0 : -ENOSPC;
}

long inode_resize(struct inode *inode, uint64_t size)
{
	struct contents *contents = inode->contents;

	if (S_ISDIR(inode->mode))
		return -EISDIR;
	if (!contents || size > INT64_MAX || (inode->large && size % LARGE_SIZE))
		return -EINVAL;
	if (size > MAX_CONTENTS_SIZE)
		return -EFBIG;
	if (inode->mount)
		return mount_change(inode, NULL, ATTRIBUTE_SIZE, size);
	if (size < contents->size && erase(contents, size, MAX_CONTENTS_SIZE))
		return -EBUSY;
	contents->size = size;
	inode_announce(inode, IN_MODIFY);
	inode->modified = node_epoch() + node_time();
	return 0;
}

long sys_ftruncate(int descriptor, uint64_t size)
{
	struct file *file = file_of_type(descriptor, &regular_type);

	if (!file_of(descriptor))
		return -EBADF;
	if (file_is_mounted(file_of(descriptor)))
		return mount_truncate(file_of(descriptor), size);
	return file && file_is_writable(file) ? inode_resize(file->inode, size) : -EINVAL;
}

long sys_fallocate(int descriptor, int mode, int64_t offset, int64_t size)
{
	struct file *file = file_of_type(descriptor, &regular_type);
	uint64_t end = (uint64_t)offset + size;
	struct contents *contents;

	if (file_of(descriptor) && file_is_mounted(file_of(descriptor)))
		return -EOPNOTSUPP; /* the C library then writes the zeroes itself */
	if (!file || !file_is_writable(file))
		return -EBADF;
	if (offset < 0 || size <= 0)
		return -EINVAL;
	if (end > MAX_CONTENTS_SIZE)
		return -EFBIG;
	contents = file->inode->contents;
	if (mode == PUNCH)
		return erase(contents, offset, end);
	if (mode & ~FALLOC_FL_KEEP_SIZE)
		return -EOPNOTSUPP;
	for (uint64_t at = align_down(offset, FRAME_SIZE); at < end; at += FRAME_SIZE)
		if (!contents_provide(contents, at, 0))
			return -ENOSPC;
	if (!mode)
		contents->size = MAX(contents->size, end);
	return 0;
}

void inode_unlock(struct file *file)
{
	file->inode->shared_locks -= file->lock == LOCK_SH;
	file->inode->exclusive_locks -= file->lock == LOCK_EX;
	file->lock = 0;
}

static long try_lock(struct file *file, int kind)
{
	if (!file)
		return -EBADF;
	if (!file->inode || (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN))
		return -EINVAL;
	inode_unlock(file);
	if (kind == LOCK_UN)
		return 0;
	if (file->inode->exclusive_locks || (kind == LOCK_EX && file->inode->shared_locks))
		return -EWOULDBLOCK;
	file->inode->shared_locks += kind == LOCK_SH;
	file->inode->exclusive_locks += kind == LOCK_EX;
	file->lock = kind;
	return 0;
}

long sys_flock(int descriptor, int operation)
{
	long result;

	while ((result = try_lock(file_of(descriptor), operation & ~LOCK_NB)) == -EWOULDBLOCK &&
	       !(operation & LOCK_NB))
		if (thread_sleep(deadline_after(LOCK_RETRY_TIME)) == -EINTR)
			return -ERESTARTABLE;
	return result;
}

/* Returns false if the entry is due and does not fit. */
static bool list_entry(struct file *file, struct buffers *buffers, const struct inode *inode,
		       const char *name, uint64_t position)
{
	struct dirent64 entry = {
		.d_ino = inode->number,
		.d_off = position + 1,
		.d_reclen = align_up(offsetof(struct dirent64, d_name) + strlen(name) + 1,
				     _Alignof(struct dirent64)),
		.d_type = IFTODT(inode->mode),
	};

	if (position < file->offset)
		return true;
	if (entry.d_reclen > buffers->left)
		return false;
	memcpy(entry.d_name, name, strlen(name) + 1);
	buffers_put(buffers, &entry, entry.d_reclen);
	file->offset = entry.d_off;
	return true;
}

long sys_getdents64(int descriptor, void *buffer, unsigned int size)
{
	struct buffers buffers = { &(struct iovec){ buffer, size }, 0, size };
	struct file *file = file_of(descriptor);
	struct inode *folder = file ? file->inode : NULL;
	long result;
	bool fits;

	if (!folder || !S_ISDIR(folder->mode))
		return file ? -ENOTDIR : -EBADF;
	if (!folder->parent)
		return -ENOENT;
	result = folder->mount && !file->offset ? mount_list(folder) : 0;
	if (result)
		return result;
	fits = list_entry(file, &buffers, folder, ".", 0) &&
	       list_entry(file, &buffers, folder->parent, "..", 1);
	for_each_item(child, &folder->children, struct inode, sibling)
		fits = fits && list_entry(file, &buffers, child, child->name, child->position);
	return fits || buffers.left < size ? (long)(size - buffers.left) : -EINVAL;
}
