// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the namespace of a cell that does not run. Its function is lent to root for that, once it
 * has been reset. So the namespace stays where it is, and no disk appears for udev to look into.
 */
#include "function.h"
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <cloister/stopped-storage.h>

struct reader {
	struct cell *cell;
	u32 slot;
};

static struct function *find_function(const struct reader *reader)
{
	struct function *function;

	list_for_each_entry(function, &reader->cell->functions, link) {
		if (function->claim.slot == reader->slot && function->storage)
			return function;
	}
	return NULL;
}

/* On success, the caller holds operation_lock. */
static struct function *borrow(const struct reader *reader)
{
	struct cloister_request ignored = {};
	struct cell *cell = reader->cell;
	struct function *function;
	int error = cell_lock(cell, &cell->operation_lock, &ignored);

	if (error)
		return ERR_PTR(error);
	function = find_function(reader);
	if (!function || READ_ONCE(function->lost))
		error = -ENODEV;
	else if (cell->state == CLOISTER_STATE_RUNNING)
		error = -EBUSY;
	else
		error = function_lend(function);
	if (!error)
		return function;
	mutex_unlock(&cell->operation_lock);
	return ERR_PTR(error);
}

static ssize_t read_disk(struct file *file, char __user *bytes, size_t size, loff_t *offset)
{
	const struct reader *reader = file->private_data;
	struct function *function = borrow(reader);
	ssize_t done;
	void *copy;

	if (IS_ERR(function))
		return PTR_ERR(function);
	/* The caller's memory could keep a fault, and so the cell's lock, waiting. */
	size = min_t(size_t, size, STORAGE_READ_SIZE);
	copy = kvmalloc(size, GFP_KERNEL);
	done = copy ? storage_read(function, copy, size, *offset) : -ENOMEM;
	if (done == -ETIMEDOUT)
		function_end_loan(function);
	mutex_unlock(&reader->cell->operation_lock);
	if (done > 0 && copy_to_user(bytes, copy, done))
		done = -EFAULT;
	kvfree(copy);
	*offset += max_t(ssize_t, done, 0);
	return done;
}

static loff_t seek_disk(struct file *file, loff_t offset, int whence)
{
	const struct reader *reader = file->private_data;
	struct function *function = borrow(reader);
	loff_t size;

	if (IS_ERR(function))
		return PTR_ERR(function);
	size = storage_size(function);
	mutex_unlock(&reader->cell->operation_lock);
	return fixed_size_llseek(file, offset, whence, size);
}

static int close_disk(struct inode *inode, struct file *file)
{
	struct reader *reader = file->private_data;

	cell_put(reader->cell);
	kfree(reader);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.read = read_disk,
	.llseek = seek_disk,
	.release = close_disk,
};

int stopped_storage_open(struct cell *cell, const struct cloister_storage_request *request)
{
	struct reader *reader;
	struct file *file;
	int number;

	if (request->serial != cell->serial)
		return -ESTALE;
	number = get_unused_fd_flags(O_CLOEXEC);
	if (number < 0)
		return number;
	reader = kmalloc(sizeof(*reader), GFP_KERNEL);
	file = reader ? anon_inode_getfile("cloister-storage", &operations, reader, O_RDONLY)
		      : ERR_PTR(-ENOMEM);
	if (IS_ERR(file)) {
		kfree(reader);
		put_unused_fd(number);
		return (int)PTR_ERR(file);
	}
	*reader = (struct reader){ cell, request->slot };
	kref_get(&cell->references);
	file->f_mode |= FMODE_LSEEK | FMODE_PREAD;
	fd_install(number, file);
	return number;
}
