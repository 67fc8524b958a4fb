// SPDX-License-Identifier: GPL-2.0-only
/*
 * A block device on a link that root serves. It appears once root has described the disk.
 *
 * Each of blk-mq's tags has a buffer in the link. A request waits for as long as the server is
 * away, and is sent again if the server comes back with a new session. Only the end of the link
 * makes it fail.
 */
#include "protocols.h"
#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/version.h>
#include <cloister/link-disk.h>

#define BUFFER_SIZE   SZ_128K
#define MAX_DEPTH     32
#define MAX_ZERO_SIZE SZ_32M
#define RETRY_TIME    HZ

struct disk {
	struct link_end *end;
	struct blk_mq_tag_set tags;
	struct gendisk *gendisk;
	struct delayed_work appear;
	int index;

	spinlock_t lock; /* for the ring and the rest */
	struct cloister_disk_describe_reply description;
	bool described;
	u64 calls; /* a call's tag is its number times MAX_DEPTH, plus blk-mq's */
	struct request *sent[MAX_DEPTH];
};

struct call {
	u64 tag;
	blk_status_t status;
};

static DEFINE_IDA(indexes);

static u32 buffer_of(const struct disk *disk, const struct request *request)
{
	return cloister_ring_extent(disk->end->link.ring_size) + request->tag * BUFFER_SIZE;
}

static void copy_data(const struct disk *disk, struct request *request)
{
	char *buffer = disk->end->memory + buffer_of(disk, request);
	struct req_iterator iterator;
	struct bio_vec segment;

	rq_for_each_segment(segment, request, iterator)
	{
		if (req_op(request) == REQ_OP_WRITE)
			memcpy_from_bvec(buffer, &segment);
		else
			memcpy_to_bvec(&segment, buffer);
		buffer += segment.bv_len;
	}
}

static int send(struct disk *disk, struct request *request)
{
	struct cloister_ring *ring = &disk->end->ring;
	struct call *call = blk_mq_rq_to_pdu(request);
	u64 offset = blk_rq_pos(request) << SECTOR_SHIFT;
	u32 size = blk_rq_bytes(request), buffer = buffer_of(disk, request);

	call->tag = ++disk->calls * MAX_DEPTH + request->tag;
	switch (req_op(request)) {
	case REQ_OP_READ:
		return cloister_disk_read(
			ring, call->tag,
			&(struct cloister_disk_read_request){ offset, size, buffer });
	case REQ_OP_WRITE:
		return cloister_disk_write(
			ring, call->tag,
			&(struct cloister_disk_write_request){ offset, size, buffer });
	case REQ_OP_WRITE_ZEROES:
		return cloister_disk_zero(ring, call->tag,
					  &(struct cloister_disk_zero_request){ offset, size });
	default:
		return cloister_disk_flush(ring, call->tag,
					   &(struct cloister_disk_flush_request){});
	}
}

static void ask_for_description(struct disk *disk)
{
	cloister_disk_describe(&disk->end->ring, 0, &(struct cloister_disk_describe_request){});
}

/* A new ring has room for all. */
static void start_session(struct disk *disk)
{
	cloister_ring_open(&disk->end->ring);
	if (!disk->described)
		ask_for_description(disk);
	for (unsigned int tag = 0; tag < MAX_DEPTH; tag++) {
		if (disk->sent[tag])
			send(disk, disk->sent[tag]);
	}
	link_ring(disk->end);
}

static bool is_supported(const struct request *request)
{
	return req_op(request) == REQ_OP_READ || req_op(request) == REQ_OP_WRITE ||
	       req_op(request) == REQ_OP_WRITE_ZEROES || req_op(request) == REQ_OP_FLUSH;
}

static blk_status_t queue_request(struct blk_mq_hw_ctx *queue, const struct blk_mq_queue_data *next)
{
	struct disk *disk = queue->queue->queuedata;
	struct request *request = next->rq;
	blk_status_t status = BLK_STS_OK;
	unsigned long flags;

	if (!is_supported(request))
		return BLK_STS_NOTSUPP;
	if (req_op(request) == REQ_OP_WRITE)
		copy_data(disk, request);
	blk_mq_start_request(request);
	spin_lock_irqsave(&disk->lock, flags);
	if (link_is_gone(disk->end)) {
		status = BLK_STS_IOERR;
	} else {
		disk->sent[request->tag] = request;
		if (send(disk, request) > 0)
			link_produced(disk->end);
		else
			start_session(disk);
	}
	spin_unlock_irqrestore(&disk->lock, flags);
	return status;
}

static void complete_request(struct request *request)
{
	const struct call *call = blk_mq_rq_to_pdu(request);

	if (req_op(request) == REQ_OP_READ && !call->status)
		copy_data(request->q->queuedata, request);
	blk_mq_end_request(request, call->status);
}

static enum blk_eh_timer_return keep_waiting(struct request *request)
{
	return BLK_EH_RESET_TIMER;
}

static void finish(struct disk *disk, struct request *request, int error)
{
	struct call *call = blk_mq_rq_to_pdu(request);

	disk->sent[request->tag] = NULL;
	call->status = errno_to_blk_status(error);
	blk_mq_complete_request(request); /* in a softirq, since the disk has one queue */
}

static void take_description(struct disk *disk, const struct cloister_disk_reply *reply)
{
	if (disk->described)
		return;
	if (reply->header.status)
		pr_err_once("root cannot serve disk \"%s\" yet: error %d\n", disk->end->link.name,
			    reply->header.status);
	disk->description = reply->describe;
	disk->described = !reply->header.status;
	queue_delayed_work(system_long_wq, &disk->appear, disk->described ? 0 : RETRY_TIME);
}

static void take_reply(struct disk *disk, const struct cloister_disk_reply *reply)
{
	struct request *request = disk->sent[reply->header.tag % MAX_DEPTH];
	const struct call *call = request ? blk_mq_rq_to_pdu(request) : NULL;

	if (reply->header.call == cloister_disk_describe_number)
		take_description(disk, reply);
	else if (call && call->tag == reply->header.tag)
		finish(disk, request, reply->header.status);
}

static void take_replies(struct disk *disk)
{
	struct cloister_disk_reply reply;
	int result;

	link_await_data(disk->end);
	while ((result = cloister_disk_next_reply(&disk->end->ring, &reply)) > 0)
		take_reply(disk, &reply);
	if (result < 0)
		start_session(disk);
	link_consumed(disk->end);
}

static void wake(struct link_end *end)
{
	struct disk *disk = end->state;
	unsigned long flags;

	spin_lock_irqsave(&disk->lock, flags);
	take_replies(disk);
	for (unsigned int tag = 0; link_is_gone(end) && tag < MAX_DEPTH; tag++) {
		if (disk->sent[tag])
			finish(disk, disk->sent[tag], -EIO);
	}
	spin_unlock_irqrestore(&disk->lock, flags);
}

static const struct blk_mq_ops queue_operations = {
	.queue_rq = queue_request,
	.complete = complete_request,
	.timeout = keep_waiting,
};

static const struct block_device_operations operations = { .owner = THIS_MODULE };

/* With a write cache and no FUA, Linux sends a flush wherever it needs either. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
static struct gendisk *new_gendisk(struct disk *disk)
{
	struct queue_limits limits = {
		.features = BLK_FEAT_WRITE_CACHE,
		.logical_block_size = disk->description.block_size,
		.max_hw_sectors = BUFFER_SIZE >> SECTOR_SHIFT,
		.max_write_zeroes_sectors = MAX_ZERO_SIZE >> SECTOR_SHIFT,
	};

	return blk_mq_alloc_disk(&disk->tags, &limits, disk);
}
#else
static struct gendisk *new_gendisk(struct disk *disk)
{
	struct gendisk *gendisk = blk_mq_alloc_disk(&disk->tags, disk);

	if (IS_ERR(gendisk))
		return gendisk;
	blk_queue_write_cache(gendisk->queue, true, false);
	blk_queue_flag_set(QUEUE_FLAG_NONROT, gendisk->queue);
	blk_queue_logical_block_size(gendisk->queue, disk->description.block_size);
	blk_queue_max_hw_sectors(gendisk->queue, BUFFER_SIZE >> SECTOR_SHIFT);
	blk_queue_max_write_zeroes_sectors(gendisk->queue, MAX_ZERO_SIZE >> SECTOR_SHIFT);
	return gendisk;
}
#endif

static int add_gendisk(struct disk *disk)
{
	struct gendisk *gendisk;
	int error = blk_validate_block_size(disk->description.block_size);

	if (error)
		return error;
	gendisk = new_gendisk(disk);
	if (IS_ERR(gendisk))
		return (int)PTR_ERR(gendisk);
	snprintf(gendisk->disk_name, sizeof(gendisk->disk_name), "cld%d", disk->index);
	gendisk->fops = &operations;
	set_capacity(gendisk, disk->description.size >> SECTOR_SHIFT);
	set_disk_ro(gendisk, disk->description.read_only);
	error = add_disk(gendisk);
	if (error)
		put_disk(gendisk);
	else
		disk->gendisk = gendisk;
	return error;
}

/* In a work item, since adding a disk reads its partitions. */
static void appear(struct work_struct *work)
{
	struct disk *disk = container_of(to_delayed_work(work), struct disk, appear);
	bool described;
	int error;

	spin_lock_irq(&disk->lock);
	described = disk->described;
	if (!described) {
		ask_for_description(disk);
		link_produced(disk->end);
	}
	spin_unlock_irq(&disk->lock);
	error = described && !disk->gendisk ? add_gendisk(disk) : 0;
	if (error)
		pr_err("cannot add disk \"%s\": error %d\n", disk->end->link.name, error);
}

static void free_disk(struct disk *disk)
{
	if (disk->index >= 0)
		ida_free(&indexes, disk->index);
	kfree(disk);
}

static int attach(struct link_end *end)
{
	u64 buffers = (end->link.size - cloister_ring_extent(end->link.ring_size)) / BUFFER_SIZE;
	struct disk *disk = kzalloc(sizeof(*disk), GFP_KERNEL);
	int error;

	if (!disk)
		return -ENOMEM;
	end->state = disk;
	disk->end = end;
	spin_lock_init(&disk->lock);
	INIT_DELAYED_WORK(&disk->appear, appear);
	disk->tags.ops = &queue_operations;
	disk->tags.nr_hw_queues = 1;
	disk->tags.queue_depth = min_t(u64, buffers, MAX_DEPTH);
	disk->tags.numa_node = NUMA_NO_NODE;
	disk->tags.cmd_size = sizeof(struct call);
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 14, 0)
	disk->tags.flags = BLK_MQ_F_SHOULD_MERGE;
#endif
	disk->index = ida_alloc(&indexes, GFP_KERNEL);
	error = disk->index < 0 ? disk->index : blk_mq_alloc_tag_set(&disk->tags);
	if (error) {
		free_disk(disk);
		return error;
	}
	ask_for_description(disk);
	link_ring(end);
	return 0;
}

static void detach(struct link_end *end)
{
	struct disk *disk = end->state;

	cancel_delayed_work_sync(&disk->appear);
	if (disk->gendisk) {
		blk_mark_disk_dead(disk->gendisk);
		del_gendisk(disk->gendisk);
		put_disk(disk->gendisk);
	}
	blk_mq_free_tag_set(&disk->tags);
	free_disk(disk);
}

const struct link_protocol disk_protocol = { attach, wake, detach };
