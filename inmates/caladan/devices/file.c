// SPDX-License-Identifier: BSD-2-Clause
/*
 * A Linux file or block device, through the kernel's asynchronous I/O. Writes are direct and
 * synchronised, and a new file is written out in full, so that a commit changes no metadata.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/aio_abi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "devices.h"

#define DEPTH	     32
#define MAX_TRANSFER (1 << 30)
#define FILL_PIECE   (4 << 20)

struct file_device {
	struct caladan_device device;
	int file;
	aio_context_t context;
	unsigned int submitted;
	struct request_list waiting; /* for room in the context */
	struct request_list ended;   /* without the context */
};

static struct file_device *file_of(struct caladan_device *device)
{
	return container_of(device, struct file_device, device);
}

/* Without O_DIRECT, Linux keeps the pages of a failed write as if the disk had them. */
static void forget_cache(const struct file_device *file)
{
	posix_fadvise(file->file, 0, 0, POSIX_FADV_DONTNEED);
}

static void end_request(struct file_device *file, struct caladan_request *request, int error)
{
	if (error && request->operation != CALADAN_READ)
		forget_cache(file);
	request->done(request, error);
}

static void submit_rest(struct file_device *file, struct caladan_request *request)
{
	static const uint16_t opcodes[] = { [CALADAN_READ] = IOCB_CMD_PREAD,
					    [CALADAN_WRITE] = IOCB_CMD_PWRITE,
					    [CALADAN_FLUSH] = IOCB_CMD_FDSYNC };
	struct iocb block = {
		.aio_data = (uintptr_t)request,
		.aio_lio_opcode = opcodes[request->operation],
		.aio_fildes = file->file,
		.aio_buf = (uintptr_t)request->buffer + request->progress,
		.aio_nbytes = min(request->size - request->progress, MAX_TRANSFER),
		.aio_offset = request->offset + request->progress,
		.aio_flags = IOCB_FLAG_RESFD,
		.aio_resfd = file->device.descriptor,
	};
	struct iocb *blocks[] = { &block };

	if (file->submitted == DEPTH) {
		request_list_add(&file->waiting, request);
	} else if (syscall(SYS_io_submit, file->context, 1, blocks) == 1) {
		file->submitted++;
	} else {
		request->error = -errno;
		request_list_add(&file->ended, request);
	}
}

/* This spares a hand-over to a kernel thread and back. False if anything is left to do. */
static bool write_at_once(struct file_device *file, struct caladan_request *request)
{
	ssize_t written = pwrite(file->file, request->buffer, request->size, request->offset);

	request->error = written < 0 ? -errno : 0;
	request->progress = written < 0 ? request->size : (uint64_t)written;
	return request->progress == request->size;
}

static void file_submit(struct caladan_device *device, struct caladan_request *request)
{
	struct file_device *file = file_of(device);

	request->progress = 0;
	if (device->may_block && request->operation == CALADAN_WRITE &&
	    write_at_once(file, request))
		request_list_add(&file->ended, request);
	else
		submit_rest(file, request);
}

static void complete(struct file_device *file, struct caladan_request *request, int64_t result)
{
	file->submitted--;
	if (file->waiting.first)
		submit_rest(file, request_list_take(&file->waiting));
	if (result > 0)
		request->progress += result;

	if (result < 0)
		end_request(file, request, result);
	else if (request->progress == request->size)
		request->done(request, 0);
	else if (result)
		submit_rest(file, request);
	else
		end_request(file, request, -EIO); /* the file has shrunk */
}

static bool file_poll(struct caladan_device *device)
{
	struct file_device *file = file_of(device);
	struct timespec no_wait = { 0 };
	struct io_event events[DEPTH];
	long count;

	if (file->ended.first) {
		struct caladan_request *request = request_list_take(&file->ended);

		end_request(file, request, request->error);
		return true;
	}
	count = syscall(SYS_io_getevents, file->context, 0, DEPTH, events, &no_wait);
	for (long i = 0; i < count; i++)
		complete(file, (struct caladan_request *)events[i].data, events[i].res);
	return count > 0;
}

/* A count in the eventfd may be for a request that has not been polled yet. */
static bool file_may_sleep(struct caladan_device *device)
{
	eventfd_t count;

	return !file_of(device)->ended.first && eventfd_read(device->descriptor, &count) != 0;
}

static bool file_reaches(struct caladan_device *device, const void *memory, size_t size)
{
	(void)device;
	(void)size;
	return (uintptr_t)memory % CALADAN_BLOCK == 0;
}

static void file_close(struct caladan_device *device)
{
	struct file_device *file = file_of(device);

	if (file->context)
		syscall(SYS_io_destroy, file->context);
	if (device->descriptor >= 0)
		close(device->descriptor);
	if (file->file >= 0)
		close(file->file);
	free(file);
}

static const struct caladan_device_operations file_operations = {
	.submit = file_submit,
	.poll = file_poll,
	.may_sleep = file_may_sleep,
	.reaches = file_reaches,
	.close = file_close,
};

static int sync_folder(const char *path)
{
	char *copy = strdup(path);
	int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	int error = folder < 0 || fsync(folder) ? errno : 0;

	if (folder >= 0)
		close(folder);
	free(copy);
	return error;
}

static int write_zeroes(int file, uint64_t size)
{
	void *zeroes = mmap(NULL, FILL_PIECE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error = 0;

	if (zeroes == MAP_FAILED)
		return errno;
	for (uint64_t at = 0; at < size && !error;) {
		ssize_t written = pwrite(file, zeroes, min(FILL_PIECE, size - at), at);

		if (written < 0)
			error = errno;
		else
			at += written;
	}
	munmap(zeroes, FILL_PIECE);
	return error;
}

/* Rather than find out by filling the file system. Some do not tell their size. */
static bool has_room(int file, uint64_t size)
{
	struct statvfs space;

	return fstatvfs(file, &space) || !space.f_blocks || size <= space.f_bfree * space.f_frsize;
}

/* The size comes first, so that a crash leaves the file either empty or whole and blank. */
static int fill(int file, const char *path, uint64_t size)
{
	int error;

	size -= size % CALADAN_BLOCK;
	error = has_room(file, size) ? 0 : ENOSPC;
	if (!error)
		error = ftruncate(file, size) ? errno : write_zeroes(file, size);
	if (!error)
		error = fsync(file) ? errno : sync_folder(path);
	if (!error)
		return 0;
	if (ftruncate(file, 0))
		error = errno;
	return fail(error, "cannot give %s %" PRIu64 " bytes: %s", path, size, strerror(error));
}

static int open_file(struct file_device *file, const char *path, unsigned int flags, uint64_t size)
{
	bool read_only = flags & CALADAN_READ_ONLY;
	bool create = (flags & CALADAN_CREATE) && !read_only && size;
	int mode = O_CLOEXEC | O_NONBLOCK | (read_only ? O_RDONLY : O_RDWR | O_DSYNC);
	struct stat status;

	/* On a block device, O_EXCL refuses one that is mounted. */
	if (!stat(path, &status) && S_ISBLK(status.st_mode))
		mode |= read_only ? 0 : O_EXCL;
	else if (create)
		mode |= O_CREAT;
	file->file = open(path, mode, S_IRUSR | S_IWUSR);
	if (file->file < 0 || fstat(file->file, &status))
		return fail(errno, "cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return fail(EMEDIUMTYPE, "%s is neither a file nor a block device", path);
	if (flock(file->file, LOCK_NB | (read_only ? LOCK_SH : LOCK_EX)))
		return errno == EWOULDBLOCK ? fail(EBUSY, "%s is open in another program", path)
					    : fail(errno, "cannot lock %s: %m", path);

	/* This also ends O_NONBLOCK, which kept a FIFO from hanging the open. */
	if (fcntl(file->file, F_SETFL, O_DIRECT))
		fcntl(file->file, F_SETFL, 0);
	forget_cache(file);
	return create && S_ISREG(status.st_mode) && !status.st_size ? fill(file->file, path, size)
								    : 0;
}

static int set_up_queue(struct file_device *file, const char *path)
{
	off_t size = lseek(file->file, 0, SEEK_END);

	if (size < 0)
		return fail(errno, "cannot find the size of %s: %m", path);
	file->device.size = size;
	file->device.descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (file->device.descriptor < 0 || syscall(SYS_io_setup, DEPTH, &file->context))
		return fail(errno, "cannot set up asynchronous I/O: %m");
	return 0;
}

int caladan_file_open(const char *path, unsigned int flags, uint64_t size,
		      struct caladan_device **device)
{
	struct file_device *file = malloc(sizeof(*file));
	int error;

	if (!file)
		return fail_memory();
	*file = (struct file_device){
		.device = { .operations = &file_operations,
			    .descriptor = -1,
			    .writes_through = true },
		.file = -1,
	};
	error = open_file(file, path, flags, size) ?: set_up_queue(file, path);
	if (error)
		file_close(&file->device);
	else
		*device = &file->device;
	return error;
}
