// SPDX-License-Identifier: BSD-2-Clause
/*
 * /storage: Caladan's files on the cell's storage. That is opened when the folder is first used, so
 * a program that has its own use for the storage never meets this.
 */
#include <caladan/export.h>
#include <caladan/files.h>

#include "files/mounts.h"
#include "files/storage.h"
#include "threads/cores.h"
#include "time/timer.h"

#define STORAGE_PATH	"/storage"
#define STORAGE_MAGIC	0x414c4143 /* "CALA", for statfs() */
#define NO_MARK		UINT64_MAX
#define WRITE_BACK_TIME NANOSECONDS
#define LOOK_INTERVAL	(250 * MICROSECOND)

static struct mount mount;
static struct caladan_area *area;
static struct caladan_files *files;
static struct caladan_export *export;
static struct file *progress;	   /* those who sync wait on it, */
static uint64_t awaited = NO_MARK; /* and this is the first of their marks */

/* What leaves the program with no more than an errno is explained once on the console. */
static long explained(long result)
{
	static long last;

	if (result != last && (result == -EIO || result == -EUCLEAN || result == -ETIMEDOUT)) {
		report(STORAGE_PATH ": %s", caladan_error());
		last = result;
	}
	return result == -EUCLEAN || result == -ETIMEDOUT ? -EIO : result;
}

static bool poll_disk(bool idle)
{
	while (caladan_busy(area) && caladan_files_poll(files))
		continue;
	/* By the mark, since any call may have polled the disk meanwhile. */
	if (awaited != NO_MARK && caladan_files_reached(files, awaited)) {
		awaited = NO_MARK;
		file_notify(progress, READABLE);
	}
	return idle && caladan_busy(area) && !caladan_may_sleep(area);
}

/* It stops once the log has had the two quiet turns in which it settles. */
static void write_back(struct timer *timer, uint64_t times)
{
	static uint64_t marks[2];
	uint64_t mark = caladan_files_mark(files);

	(void)times;
	caladan_settle_idle(area);
	if (mark == marks[0] && !caladan_busy(area))
		timer_set(timer, NEVER, 0);
	marks[0] = marks[1];
	marks[1] = mark;
	poll_disk(false);
}

static struct timer write_back_timer = { .expire = write_back };

static long changed(long result)
{
	if (!list_holds(&write_back_timer.link))
		timer_set(&write_back_timer, deadline_after(WRITE_BACK_TIME), WRITE_BACK_TIME);
	return explained(result);
}

static void serve_export(struct timer *timer, uint64_t times)
{
	(void)times;
	timer_set(timer, deadline_after(caladan_export_serve(export) * MICROSECOND), 0);
	poll_disk(false); /* it may have polled the disk for one who syncs */
}

static void start_export(void)
{
	static struct timer timer = { .expire = serve_export };

	if (!caladan_export_open(area, &export))
		timer_set(&timer, deadline_after(MILLISECOND), 0);
}

static int open_files(void)
{
	struct caladan_device *device;
	int error = storage_device_open(&device);

	error = error ?: caladan_open_device(device, CALADAN_CREATE, &area);
	if (error)
		return error;
	error = caladan_files_open(area, CALADAN_CREATE, &files);
	if (error)
		caladan_close(area);
	return error;
}

/* A drive may have no interrupt, and beside a thread that computes nothing else would look. */
static uint64_t look_interval(struct file *file, unsigned int events)
{
	(void)file, (void)events;
	return caladan_descriptor(area) < 0 ? LOOK_INTERVAL : 0;
}

static long bring_up(void)
{
	static const struct file_type progress_type = { .patience = look_interval };
	static struct service service = { .poll = poll_disk };
	static int last_error;
	int error;

	if (files)
		return 0;
	progress = progress ?: file_create(&progress_type, sizeof(*progress), 0);
	error = progress ? open_files() : -ENOMEM;
	if (error && error != last_error)
		report(STORAGE_PATH ": %s", caladan_error());
	last_error = error;
	if (error)
		return error == -ENOENT ? -EBUSY : error;
	mount.top->handle = caladan_files_top(files);
	service_add(&service);
	start_export();
	return 0;
}

static struct facts facts_of(struct caladan_file *file)
{
	/* Programs take a number of 0 for no file. */
	return (struct facts){
		file->number + 1, file->size, file->modified, file->mode, file, NULL
	};
}

static long find(struct inode *folder, const char *name, struct facts *facts)
{
	long result = bring_up();
	struct caladan_file *file = result ? NULL : caladan_file_find(folder->handle, name);

	if (!file)
		return result ?: -ENOENT;
	*facts = facts_of(file);
	return 0;
}

static long list(struct inode *folder)
{
	long result = bring_up();

	for (struct caladan_file *file =
		     result ? NULL : ((struct caladan_file *)folder->handle)->first_child;
	     file && !result; file = file->next_sibling) {
		struct facts facts = facts_of(file);

		result = mount_listed(folder, file->name, &facts);
	}
	return result;
}

static long read_link(struct inode *link, char *target, size_t size)
{
	return explained(caladan_file_read(files, link->handle, 0, target, size));
}

static void hold(struct inode *inode)
{
	caladan_file_hold(inode->handle);
}

static void release(struct inode *inode)
{
	caladan_file_release(files, inode->handle);
}

static long create(struct inode *folder, const char *name, mode_t mode, const char *target)
{
	struct caladan_file *file;
	long result = caladan_file_create(files, folder->handle, name, mode, &file);

	if (result || !target)
		return changed(result);
	result = caladan_file_write(files, file, 0, target, strlen(target));
	if (result == (long)strlen(target))
		return changed(0);
	caladan_file_remove(files, file);
	return changed(result < 0 ? result : -ENOSPC);
}

static long remove_file(struct inode *inode)
{
	return changed(caladan_file_remove(files, inode->handle));
}

static long rename_file(struct inode *inode, struct inode *folder, const char *name)
{
	return changed(caladan_file_rename(files, inode->handle, folder->handle, name));
}

static long change(struct inode *inode, struct mounted_file *open, enum attribute what,
		   uint64_t value)
{
	long result = bring_up();
	struct caladan_file *file = inode->handle;

	(void)open;
	if (result)
		return result;
	if (what == ATTRIBUTE_SIZE)
		return changed(caladan_file_resize(files, file, value));
	return changed(caladan_file_change(files, file, what == ATTRIBUTE_MODE ? value : file->mode,
					   what == ATTRIBUTE_TIME ? value : file->modified));
}

static long space(struct inode *inode, struct statfs *status)
{
	uint64_t total, available;
	long result = bring_up();

	(void)inode;
	if (result)
		return result;
	caladan_files_space(files, &total, &available);
	status->f_type = STORAGE_MAGIC;
	status->f_blocks = total / status->f_bsize;
	status->f_bfree = status->f_bavail = available / status->f_bsize;
	return 0;
}

static long open_file(struct mounted_file *file)
{
	(void)file;
	return bring_up();
}

static long describe(struct mounted_file *file, struct facts *facts)
{
	*facts = facts_of(file->file.inode->handle);
	return 0;
}

static long read_file(struct mounted_file *file, uint64_t offset, void *bytes, size_t size)
{
	return explained(caladan_file_read(files, file->file.inode->handle, offset, bytes, size));
}

static long write_file(struct mounted_file *file, uint64_t offset, const void *bytes, size_t size)
{
	return changed(caladan_file_write(files, file->file.inode->handle, offset, bytes, size));
}

/* Other threads run meanwhile, and their syncs share the next commit. A signal only ends that. */
static long sync_file(struct mounted_file *file)
{
	uint64_t mark = caladan_files_mark(files);
	long result;

	(void)file;
	for (poll_disk(false); !(result = caladan_files_reached(files, mark));) {
		awaited = MIN(awaited, mark);
		result = file_wait(progress, READABLE);
		if (result == -EAGAIN)
			poll_disk(false);
		else if (result)
			return explained(caladan_files_sync(files));
	}
	return explained(MIN(result, 0));
}

void storage_flush(void)
{
	if (files)
		explained(caladan_files_sync(files));
}

static const struct mount_type storage_type = {
	.find = find,
	.list = list,
	.read_link = read_link,
	.hold = hold,
	.release = release,
	.create = create,
	.remove = remove_file,
	.rename = rename_file,
	.change = change,
	.space = space,
	.open = open_file,
	.describe = describe,
	.read = read_file,
	.write = write_file,
	.sync = sync_file,
};

void storage_mount(void)
{
	mount_at(&mount, &storage_type, STORAGE_PATH);
}
