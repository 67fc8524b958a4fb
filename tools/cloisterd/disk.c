// SPDX-License-Identifier: GPL-2.0-only
/*
 * Data moves in one copy between the link's buffers and root's page cache. Requests are answered in
 * order. The drive still gets a deep queue, since a read that has to wait starts those behind it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cloister/link-disk.h>

#include "disk.h"

#define MAX_FORESEEN	128
#define LONGEST_WAIT_MS 100 /* before it looks for new limits */
#define ZEROES_SIZE	(256 * KIB)

static bool is_on_disk(const struct disk *disk, uint64_t offset, uint64_t size)
{
	return offset <= disk->size && size <= disk->size - offset &&
	       !((offset | size) % disk->block_size);
}

/* NULL unless the bytes lie on the disk, and among the link's buffers. */
static uint8_t *find_buffer(const struct disk *disk, uint64_t offset, uint32_t size,
			    uint32_t buffer)
{
	const struct mapped_link *end = &disk->port->end;

	if (!is_on_disk(disk, offset, size) || buffer < cloister_ring_extent(end->link.ring_size) ||
	    (uint64_t)buffer + size > end->link.size)
		return NULL;
	return end->memory + buffer;
}

static bool is_limited(const struct disk *disk)
{
	return disk->limits.rate || disk->limits.iops;
}

static int describe(void *context, const struct cloister_disk_describe_request *request,
		    struct cloister_disk_describe_reply *reply)
{
	const struct disk *disk = context;

	(void)request;
	reply->size = disk->size;
	reply->block_size = disk->block_size;
	reply->read_only = disk->read_only;
	return 0;
}

/* Reads ahead in the ring through a copy of its end, so the cell sees nothing consumed. */
static void start_queued_reads(struct disk *disk)
{
	struct cloister_ring ahead = disk->port->end.ring;
	struct cloister_disk_request next;
	struct cloister_ring_side unseen = { .session = ahead.session };

	ahead.own = &unseen;
	for (int i = 0; i < MAX_FORESEEN && cloister_disk_next_request(&ahead, &next) > 0; i++) {
		if (ahead.in.count <= disk->foreseen)
			continue;
		disk->foreseen = ahead.in.count;
		if (next.header.call == cloister_disk_read_number && next.read.size &&
		    find_buffer(disk, next.read.offset, next.read.size, next.read.buffer))
			posix_fadvise(disk->file, (off_t)next.read.offset, next.read.size,
				      POSIX_FADV_WILLNEED);
	}
}

static int read_blocks(void *context, const struct cloister_disk_read_request *request,
		       struct cloister_disk_read_reply *reply)
{
	struct disk *disk = context;
	uint8_t *buffer = find_buffer(disk, request->offset, request->size, request->buffer);
	ssize_t done;

	(void)reply;
	if (!buffer)
		return -EINVAL;
	done = preadv2(disk->file, &(struct iovec){ buffer, request->size }, 1,
		       (off_t)request->offset, disk->can_try ? RWF_NOWAIT : 0);
	if (done < 0 && errno == EOPNOTSUPP)
		disk->can_try = false;
	if (done < request->size && !is_limited(disk))
		start_queued_reads(disk);
	for (ssize_t got = 0, at = MAX(done, 0); at < request->size; at += got) {
		got = pread(disk->file, buffer + at, request->size - at,
			    (off_t)request->offset + at);
		if (got <= 0)
			return got ? -errno : -EIO;
	}
	disk->port->usage->bytes_read += request->size;
	return 0;
}

static int write_all(const struct disk *disk, const uint8_t *bytes, uint64_t size, uint64_t offset)
{
	for (uint64_t at = 0; at < size;) {
		ssize_t put = pwrite(disk->file, bytes + at, size - at, (off_t)(offset + at));

		if (put <= 0)
			return put ? -errno : -EIO;
		at += put;
	}
	disk->port->usage->bytes_written += size;
	return 0;
}

static int write_blocks(void *context, const struct cloister_disk_write_request *request,
			struct cloister_disk_write_reply *reply)
{
	const struct disk *disk = context;
	const uint8_t *buffer = find_buffer(disk, request->offset, request->size, request->buffer);

	(void)reply;
	if (disk->read_only)
		return -EROFS;
	return buffer ? write_all(disk, buffer, request->size, request->offset) : -EINVAL;
}

static int flush(void *context, const struct cloister_disk_flush_request *request,
		 struct cloister_disk_flush_reply *reply)
{
	const struct disk *disk = context;

	(void)request, (void)reply;
	if (!disk->read_only && fdatasync(disk->file))
		disk->state->lost_writes = true;
	return disk->state->lost_writes ? -EIO : 0;
}

/* A hole gives the room back. Where there can be none, zeroes are written. */
static int zero_blocks(void *context, const struct cloister_disk_zero_request *request,
		       struct cloister_disk_zero_reply *reply)
{
	static uint8_t zeroes[ZEROES_SIZE];
	const struct disk *disk = context;
	int status = 0;

	(void)reply;
	if (disk->read_only)
		return -EROFS;
	if (!is_on_disk(disk, request->offset, request->size))
		return -EINVAL;
	if (!fallocate(disk->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		       (off_t)request->offset, (off_t)request->size))
		return 0;
	for (uint64_t at = 0; at < request->size && !status; at += sizeof(zeroes))
		status = write_all(disk, zeroes, MIN(sizeof(zeroes), request->size - at),
				   request->offset + at);
	return status;
}

/* In nanoseconds. New limits forgive what is owed under the old. */
static uint64_t time_to_wait(struct disk *disk)
{
	uint64_t now;

	if (memcmp(&disk->limits, &disk->state->limits, sizeof(disk->limits)) != 0) {
		disk->limits = disk->state->limits;
		disk->paid_until = 0;
	}
	now = is_limited(disk) ? clock_ns(CLOCK_MONOTONIC) : 0;
	return MAX(disk->paid_until, now) - now;
}

static int attend(void *context)
{
	uint64_t wait = time_to_wait(context);

	return wait ? (int)MIN(howmany(wait, NS_PER_MS), LONGEST_WAIT_MS) : -1;
}

static uint64_t bytes_moved(const struct disk *disk)
{
	return disk->port->usage->bytes_read + disk->port->usage->bytes_written;
}

/* A request is paid for afterwards, and the next waits in the ring meanwhile. */
static enum progress step(void *context)
{
	static const struct cloister_disk_server calls = { .describe = describe,
							   .read = read_blocks,
							   .write = write_blocks,
							   .flush = flush,
							   .zero = zero_blocks };
	struct disk *disk = context;
	uint64_t before = bytes_moved(disk), start;
	enum progress progress;

	if (time_to_wait(disk))
		return PROGRESS_NONE;
	start = is_limited(disk) ? clock_ns(CLOCK_MONOTONIC) : 0;
	progress = cloister_disk_serve(&disk->port->end.ring, &calls, disk);
	if (start && progress != PROGRESS_NONE)
		cloister_meter_charge(
			&disk->paid_until, start,
			cloister_disk_cost(&disk->limits, bytes_moved(disk) - before));
	return progress;
}

static void forget(void *context)
{
	struct disk *disk = context;

	disk->foreseen = 0;
}

bool disk_open(struct disk *disk, struct port *port, int file)
{
	struct stat status;

	*disk = (struct disk){ .port = port,
			       .state = port_kept_state(port),
			       .file = file,
			       .block_size = DISK_SECTOR,
			       .read_only = port->end.link.flags & CLOISTER_LINK_READ_ONLY,
			       .can_try = true };
	if (fstat(file, &status))
		return false;
	disk->size = status.st_size;
	if (S_ISBLK(status.st_mode) &&
	    (ioctl(file, BLKGETSIZE64, &disk->size) || ioctl(file, BLKSSZGET, &disk->block_size)))
		return false;
	disk->size -= disk->size % disk->block_size;
	return true;
}

struct server disk_server(struct disk *disk)
{
	return (struct server){
		.step = step, .forget = forget, .context = disk, .attend = attend, .news = -1
	};
}
