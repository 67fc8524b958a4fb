// SPDX-License-Identifier: BSD-2-Clause
/* Reading, writing and seeking, for every type of file. */
#include <unistd.h>

#include "files/mounts.h"

#define AT_POSITION (-1)

static uint64_t size_of(const struct file *file)
{
	return file->inode && file->inode->contents ? file->inode->contents->size : 0;
}

static inline long read_from(struct file *file, struct buffers *buffers, uint64_t offset)
{
	long result;

	if (!file_is_readable(file))
		return -EBADF;
	if (!file->type->read)
		return file->inode && S_ISDIR(file->inode->mode) ? -EISDIR : -EINVAL;
	do
		result = buffers->left ? file->type->read(file, buffers, offset) : 0;
	while (result == -EAGAIN && !(result = file_wait(file, READABLE)));
	return result;
}

/* A write that blocks goes on until all is written. */
static inline long write_to(struct file *file, struct buffers *buffers, uint64_t offset)
{
	long done = 0, result = 0;

	if (!file_is_writable(file))
		return -EBADF;
	if (!file->type->write)
		return -EINVAL;
	while (buffers->left && result >= 0) {
		result = file->type->write(file, buffers, offset + done);
		if (result == -EAGAIN)
			result = file_wait(file, WRITABLE);
		else if (result > 0)
			done += result;
	}
	return done ?: result;
}

static APART long transfer(int descriptor, const struct iovec *vector, size_t count, long offset,
			   bool writes)
{
	struct file *file = file_of(descriptor);
	struct buffers buffers;
	bool advances, syncs;
	long result;

	if (!file)
		return -EBADF;
	if (offset != AT_POSITION && !file->type->seekable)
		return -ESPIPE;
	advances = offset == AT_POSITION && file->type->seekable;
	syncs = writes && file_is_mounted(file);
	if (writes && file->flags & O_APPEND)
		offset = size_of(file);
	else if (advances)
		offset = file->offset;
	result = buffers_init(&buffers, vector, count);
	if (!result)
		result = (writes ? write_to : read_from)(file, &buffers, offset);
	if (advances && result > 0)
		file->offset = offset + result;
	if (syncs && result > 0) /* last, since others may use the file meanwhile */
		return mount_finish_write(file) ?: result;
	return result;
}

long sys_readv(int descriptor, const struct iovec *vector, int count)
{
	return transfer(descriptor, vector, count, AT_POSITION, false);
}

long sys_writev(int descriptor, const struct iovec *vector, int count)
{
	return transfer(descriptor, vector, count, AT_POSITION, true);
}

long sys_preadv(int descriptor, const struct iovec *vector, int count, long offset)
{
	return offset < 0 ? -EINVAL : transfer(descriptor, vector, count, offset, false);
}

long sys_pwritev(int descriptor, const struct iovec *vector, int count, long offset)
{
	return offset < 0 ? -EINVAL : transfer(descriptor, vector, count, offset, true);
}

long sys_preadv2(int descriptor, const struct iovec *vector, int count, long offset, long high,
		 int flags)
{
	(void)high;
	if (flags)
		return unsupported(EOPNOTSUPP, "preadv2 with the flags %#x", flags);
	return offset < AT_POSITION ? -EINVAL : transfer(descriptor, vector, count, offset, false);
}

long sys_pwritev2(int descriptor, const struct iovec *vector, int count, long offset, long high,
		  int flags)
{
	(void)high;
	if (flags)
		return unsupported(EOPNOTSUPP, "pwritev2 with the flags %#x", flags);
	return offset < AT_POSITION ? -EINVAL : transfer(descriptor, vector, count, offset, true);
}

/* A server's calls are nearly all these two, on sockets, so those skip positions and vectors. */
HOT long sys_read(int descriptor, void *buffer, size_t size)
{
	struct iovec piece = { buffer, size };
	struct file *file = file_of(descriptor);

	if (!file || file->type->seekable || size > MAX_TRANSFER)
		return sys_readv(descriptor, &piece, 1);
	return read_from(file, &(struct buffers){ &piece, 0, size }, 0);
}

HOT long sys_write(int descriptor, void *bytes, size_t size)
{
	struct iovec piece = { bytes, size };
	struct file *file = file_of(descriptor);

	if (!file || file->type->seekable || size > MAX_TRANSFER)
		return sys_writev(descriptor, &piece, 1);
	return write_to(file, &(struct buffers){ &piece, 0, size }, 0);
}

long sys_pread64(int descriptor, void *buffer, size_t size, long offset)
{
	return sys_preadv(descriptor, &(struct iovec){ buffer, size }, 1, offset);
}

long sys_pwrite64(int descriptor, void *bytes, size_t size, long offset)
{
	return sys_pwritev(descriptor, &(struct iovec){ bytes, size }, 1, offset);
}

long sys_lseek(int descriptor, uint64_t offset, int whence)
{
	struct file *file = file_of(descriptor);
	long result;

	if (!file)
		return -EBADF;
	if (!file->type->seekable)
		return -ESPIPE;
	result = whence == SEEK_END && file_is_mounted(file) ? mount_describe(file) : 0;
	if (result)
		return result;
	if (whence == SEEK_CUR)
		offset += file->offset;
	else if (whence == SEEK_END)
		offset += size_of(file);
	else if (whence != SEEK_SET)
		return -EINVAL;
	if (offset > INT64_MAX)
		return -EINVAL;
	file->offset = offset;
	return offset;
}

long sys_fadvise64(int descriptor)
{
	const struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	return file->type->seekable ? 0 : -EINVAL;
}

/* All but a mount's files are in memory, as on a tmpfs. */
long sys_fsync(int descriptor)
{
	struct file *file = file_of(descriptor);

	return file && file_is_mounted(file) ? mount_sync(file) : sys_fadvise64(descriptor);
}

long sys_fdatasync(int descriptor) __attribute__((alias("sys_fsync")));
long sys_readahead(int descriptor) __attribute__((alias("sys_fadvise64")));
long sys_sync_file_range(int descriptor) __attribute__((alias("sys_fadvise64")));
