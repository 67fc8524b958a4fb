// SPDX-License-Identifier: BSD-2-Clause
/* Open files and folders of a mount. */
#include "files/mounts.h"
#include "memory/space.h"

static const struct mount_type *type_of(const struct file *file)
{
	return file->inode->mount->type;
}

static long read_mounted(struct file *file, struct buffers *buffers, uint64_t offset)
{
	long done = 0, result = 0;

	for (size_t wanted = 0; buffers->left && result == (long)wanted; done += MAX(result, 0)) {
		struct iovec piece = buffers_next(buffers, buffers->left);

		wanted = piece.iov_len;
		result = type_of(file)->read((struct mounted_file *)file, offset + done,
					     piece.iov_base, wanted);
	}
	return done ?: result;
}

static long write_mounted(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct contents *contents = file->inode->contents;
	struct iovec piece = buffers_next(buffers, buffers->left);
	long result = type_of(file)->write((struct mounted_file *)file, offset, piece.iov_base,
					   piece.iov_len);

	if (result < (long)piece.iov_len)
		buffers->left = 0;
	if (result > 0)
		contents->size = MAX(contents->size, offset + result);
	return result;
}

static long copy_pages(struct file *file, struct contents *copy, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at += FRAME_SIZE) {
		gpa_t page = contents_provide(copy, at, 0);
		long result = page ? type_of(file)->read((struct mounted_file *)file, at,
							 frames_pointer(page), FRAME_SIZE)
				   : -ENOMEM;

		if (result < 0)
			return result;
	}
	return 0;
}

/* A mapping shows the file as it is now. */
static long map_mounted(struct file *file, struct region *region, uint64_t size)
{
	struct contents *copy;
	long result = mount_describe(file);

	if (region->backing == BACKING_SHARED && file_is_writable(file)) {
		report("%s is open for writing, and so cannot be mapped with MAP_SHARED",
		       file->inode->name);
		return -ENODEV;
	}
	copy = result ? NULL : contents_create(false);
	if (!copy)
		return result ?: -ENOMEM;
	copy->size = file->inode->contents->size;
	region->contents = copy;
	return copy_pages(file, copy, region->offset, MIN(copy->size, region->offset + size));
}

static void close_mounted(struct file *file)
{
	if (((struct mounted_file *)file)->is_open && type_of(file)->close)
		type_of(file)->close((struct mounted_file *)file);
}

static const struct file_type regular_type = { .seekable = true,
					       .read = read_mounted,
					       .write = write_mounted,
					       .map = map_mounted,
					       .close = close_mounted };
static const struct file_type folder_type = { .seekable = true, .close = close_mounted };

bool file_is_mounted(const struct file *file)
{
	return file->type == &regular_type || file->type == &folder_type;
}

long mount_open(struct inode *inode, int flags)
{
	struct mounted_file *file = file_create(S_ISDIR(inode->mode) ? &folder_type : &regular_type,
						sizeof(*file), flags);
	long result;

	if (!file)
		return -ENOMEM;
	file->file.inode = inode;
	file->syncs = flags & O_DSYNC;
	inode->references++;
	result = inode->mount->type->open ? inode->mount->type->open(file) : 0;
	file->is_open = !result;
	if (!result && flags & O_TRUNC && file_is_writable(&file->file))
		result = mount_change(inode, &file->file, ATTRIBUTE_SIZE, 0);
	if (!result)
		return descriptor_add(file, flags);
	file_release(&file->file);
	return result;
}

long mount_sync(struct file *file)
{
	return type_of(file)->sync ? type_of(file)->sync((struct mounted_file *)file) : 0;
}

long mount_finish_write(struct file *file)
{
	return ((struct mounted_file *)file)->syncs ? mount_sync(file) : 0;
}

long mount_truncate(struct file *file, uint64_t size)
{
	if (!file_is_writable(file) || size > INT64_MAX)
		return -EINVAL;
	return mount_change(file->inode, file, ATTRIBUTE_SIZE, size);
}

long sys_sync(void)
{
	storage_flush();
	return 0;
}

long sys_syncfs(int descriptor)
{
	return file_of(descriptor) ? sys_sync() : -EBADF;
}
