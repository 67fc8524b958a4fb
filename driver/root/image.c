// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cell's boot image, kept so that it can start again with no tool running. It is held in pieces,
 * each contiguous for one hypercall and small enough to be found in fragmented memory.
 */
#include "driver.h"
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <cloister/memory-map.h>

struct piece {
	struct list_head link;
	gpa_t destination;
	size_t size;
	u8 bytes[];
};

#define PIECE_CAPACITY (SZ_32K - sizeof(struct piece))

static_assert(PIECE_CAPACITY <= CLOISTER_MAX_COPY);

static bool overlaps(gpa_t start, gpa_t end, gpa_t hole_start, gpa_t hole_end)
{
	return start < hole_end && end > hole_start;
}

static bool lies_in_memory(const struct cloister_segment *segment, u64 memory)
{
	gpa_t limit = cloister_memory_end(memory);
	gpa_t start = segment->destination;
	gpa_t end = start + segment->bytes.count;

	return start <= end && end <= limit &&
	       !overlaps(start, end, CLOISTER_LOW_HOLE_START, CLOISTER_LOW_HOLE_END) &&
	       !overlaps(start, end, CLOISTER_HIGH_HOLE_START, CLOISTER_HIGH_HOLE_END);
}

static int check_segments(struct cloister_load_request *load,
			  const struct cloister_segment *segments, u64 memory)
{
	u64 total = 0;

	for (u64 i = 0; i < load->segments.count; i++) {
		if (!lies_in_memory(&segments[i], memory))
			return refuse(&load->request, CLOISTER_REFUSAL_OUTSIDE_MEMORY,
				      segments[i].destination);
		total += segments[i].bytes.count;
	}
	if (!memory_can_keep(total))
		return refuse(&load->request, CLOISTER_REFUSAL_NO_MEMORY,
			      memory_spare_pages() * CLOISTER_PAGE_SIZE);
	return 0;
}

static int read_segment(struct image *image, const struct cloister_segment *segment)
{
	for (u64 offset = 0; offset < segment->bytes.count; offset += PIECE_CAPACITY) {
		size_t size = min_t(u64, segment->bytes.count - offset, PIECE_CAPACITY);
		struct piece *piece = kmalloc(sizeof(*piece) + size, GFP_GENTLE);

		if (!piece)
			return -ENOMEM;
		piece->destination = segment->destination + offset;
		piece->size = size;
		list_add_tail(&piece->link, &image->pieces);
		if (copy_from_user(piece->bytes, u64_to_user_ptr(segment->bytes.address + offset),
				   size))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static int read_segments(struct image *image, struct cloister_load_request *load, u64 memory)
{
	struct cloister_segment *segments;
	int error;

	if (!load->segments.count || load->segments.count > CLOISTER_MAX_SEGMENTS)
		return -EINVAL;
	segments = memdup_user(u64_to_user_ptr(load->segments.address),
			       load->segments.count * sizeof(*segments));
	if (IS_ERR(segments))
		return (int)PTR_ERR(segments);

	error = check_segments(load, segments, memory);
	for (u64 i = 0; !error && i < load->segments.count; i++)
		error = read_segment(image, &segments[i]);
	kfree(segments);
	return error;
}

struct image *image_read(struct cloister_load_request *load, u64 memory)
{
	struct image *image = kzalloc(sizeof(*image), GFP_KERNEL);
	int error;

	if (!image)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&image->pieces);
	image->entry = load->entry;
	image->stamp = load->image_stamp;
	error = read_segments(image, load, memory);
	if (!error)
		error = image_read_kernels(image, load->kernels);
	if (!error)
		error = image_read_tables(image, &load->tables);
	if (!error)
		return image;
	image_free(image);
	return ERR_PTR(error);
}

int image_write(struct cloister_request *request, const struct image *image, u32 cell_id)
{
	const struct piece *piece;

	list_for_each_entry(piece, &image->pieces, link) {
		int error = hypervisor_ask(request,
					   HYPERCALL(CELL_WRITE, cell_id, piece->destination,
						     hypervisor_buffer(piece->bytes), piece->size));

		if (error)
			return error;
		cond_resched();
	}
	return 0;
}

void image_free(struct image *image)
{
	struct piece *piece, *next;

	if (!image)
		return;
	list_for_each_entry_safe(piece, next, &image->pieces, link)
		kfree(piece);
	image_free_kernels(image);
	kfree(image->madt);
	kfree(image);
}
