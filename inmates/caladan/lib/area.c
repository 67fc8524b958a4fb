// SPDX-License-Identifier: BSD-2-Clause
/* An area and its label, which says where each log lies. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "internal.h"

#define MIN_AREA_SIZE (LOGS_START + MIN_LOG_SIZE + LABEL_SIZE)

bool caladan_log_name_is_valid(const char *name)
{
	size_t length = strnlen(name, CALADAN_NAME_SIZE);

	for (size_t i = 0; i < length; i++)
		if (name[i] <= ' ' || name[i] > '~' || name[i] == '/')
			return false;
	return length && length < CALADAN_NAME_SIZE && name[0] != '.';
}

static bool are_valid_extents(const struct label *label)
{
	uint64_t free = LOGS_START;

	if (label->count > CALADAN_MAX_LOGS || label->size < MIN_AREA_SIZE ||
	    label->size % CALADAN_BLOCK)
		return false;
	for (const struct extent *at = label->extents; at < label->extents + label->count; at++) {
		if (!caladan_log_name_is_valid(at->name) || at->kind > CALADAN_QUEUE ||
		    (at->offset | at->size) % CALADAN_BLOCK || at->size < MIN_LOG_SIZE ||
		    at->offset < free || at->offset > logs_end(label->size) ||
		    at->size > logs_end(label->size) - at->offset)
			return false;
		free = at->offset + at->size;
	}
	return true;
}

static int check_label(const struct caladan_area *area)
{
	const struct label *label = area->label;

	if (label->header.version != FORMAT_VERSION || label->features)
		return fail(EPROTONOSUPPORT,
			    "the area has format %u with features %#x, and needs a newer Caladan",
			    label->header.version, label->features);
	if (label->size > area->device->size)
		return fail(EUCLEAN, "the area had %" PRIu64 " bytes and is cut short at %" PRIu64,
			    label->size, area->device->size);
	return are_valid_extents(label) ? 0 : fail(EUCLEAN, "the area's label makes no sense");
}

static int store_label(struct caladan_area *area)
{
	area->error = caladan_twin_store(area, &area->twin);
	return area->error;
}

/* The first label depends on the size alone, so that a torn one can be told from foreign data. */
static int format(struct caladan_area *area, unsigned int flags, int why)
{
	struct label *label = area->label;
	int error;

	memset(label, 0, sizeof(*label));
	label->size = block_floor(area->device->size);
	caladan_twin_seal(&area->twin);
	error = caladan_check_blank(area, label);
	if (error == -EMEDIUMTYPE && why == -EUCLEAN)
		return fail(EUCLEAN, "both copies of the area's label are damaged");
	if (error)
		return error;
	if (!(flags & CALADAN_CREATE) || area->read_only)
		return fail(ENOENT, "the area is blank");
	label->header.generation = 0;
	return store_label(area);
}

/* The device may have grown since the labels were written. */
static void locate_second_label(struct caladan_area *area)
{
	uint64_t size = area->label->size;

	if (size >= MIN_AREA_SIZE && size <= area->device->size)
		area->twin.offsets[1] = logs_end(size);
}

/* The label at the new end is written first: it is all there is if the other one tears. */
static void grow(struct caladan_area *area)
{
	area->label->size = block_floor(area->device->size);
	area->twin.offsets[0] = logs_end(area->label->size);
	area->twin.offsets[1] = 0;
}

static int load(struct caladan_area *area, unsigned int flags)
{
	int error;

	if (!__builtin_cpu_supports("sse4.2"))
		return fail(ENOTSUP, "Caladan needs a CPU with SSE4.2");
	if (area->device->size < MIN_AREA_SIZE)
		return fail(EMEDIUMTYPE, "an area has at least %llu bytes, and this has %" PRIu64,
			    MIN_AREA_SIZE, area->device->size);
	area->label = caladan_buffer_allocate(area, LABEL_SIZE);
	if (!area->label)
		return fail_memory();
	area->twin = (struct twin){ .magic = LABEL_MAGIC,
				    .contents = &area->label->header,
				    .size = LABEL_SIZE,
				    .offsets = { 0, logs_end(area->device->size) },
				    .locate_second = locate_second_label };

	error = caladan_twin_load(area, &area->twin);
	if (error == -ENODATA || error == -EUCLEAN)
		return format(area, flags, error);
	if (!error)
		error = check_label(area);
	if (error || area->read_only)
		return error;
	if (area->label->size < block_floor(area->device->size))
		grow(area);
	/* A crash may have left the copies different. */
	return store_label(area);
}

int caladan_open_device(struct caladan_device *device, unsigned int flags,
			struct caladan_area **opened)
{
	struct caladan_area *area = calloc(1, sizeof(*area));
	int error;

	if (!area) {
		device->operations->close(device);
		return fail_memory();
	}
	area->device = device;
	area->read_only = flags & CALADAN_READ_ONLY;
	error = load(area, flags);
	if (error)
		caladan_close(area);
	else
		*opened = area;
	return error;
}

int caladan_close(struct caladan_area *area)
{
	int error = 0;

	while (area->logs)
		error = caladan_log_close(area->logs) ?: error;
	if (area->tracer)
		area->tracer->stop(area);
	caladan_buffer_free(area, area->label, LABEL_SIZE);
	area->device->operations->close(area->device);
	free(area);
	return error;
}

int caladan_area_check_writable(const struct caladan_area *area)
{
	if (area->read_only)
		return fail(EROFS, "the area is open for reading only");
	return area->error ? caladan_io_failure(CALADAN_WRITE, area->error) : 0;
}

bool caladan_list(const struct caladan_area *area, unsigned int index,
		  struct caladan_listing *listing)
{
	const struct extent *extent;

	if (index >= area->label->count)
		return false;
	extent = &area->label->extents[index];
	memcpy(listing->name, extent->name, sizeof(listing->name));
	listing->kind = extent->kind;
	listing->size = extent->size;
	return true;
}

struct extent *caladan_extent_find(struct caladan_area *area, const char *name)
{
	for (unsigned int i = 0; i < area->label->count; i++)
		if (!strcmp(area->label->extents[i].name, name))
			return &area->label->extents[i];
	return NULL;
}

static void find_largest_gap(const struct label *label, struct extent *gap)
{
	uint64_t start = LOGS_START;

	for (unsigned int i = 0; i <= label->count; i++) {
		uint64_t end = i < label->count ? label->extents[i].offset : logs_end(label->size);

		if (end - start > gap->size) {
			gap->offset = start;
			gap->size = end - start;
		}
		if (i < label->count)
			start = end + label->extents[i].size;
	}
}

int caladan_extent_plan(struct caladan_area *area, const char *name,
			const struct caladan_options *options, struct extent *extent)
{
	uint64_t wanted = max(options->size, MIN_LOG_SIZE);

	if (!caladan_log_name_is_valid(name))
		return fail(
			EINVAL,
			"a log's name is 1 to %d printable ASCII characters, with no space, no slash and no dot at its start",
			CALADAN_NAME_SIZE - 1);
	if (options->kind > CALADAN_QUEUE)
		return fail(EINVAL, "there is no kind of log number %u", options->kind);
	if (area->label->count == CALADAN_MAX_LOGS)
		return fail(ENOSPC, "an area holds at most %d logs", CALADAN_MAX_LOGS);

	*extent = (struct extent){ .kind = options->kind };
	memcpy(extent->name, name, strlen(name) + 1);
	find_largest_gap(area->label, extent);
	if (wanted > extent->size)
		return fail(ENOSPC,
			    "log \"%s\" needs %" PRIu64
			    " bytes, and the area has room for %" PRIu64,
			    name, wanted, extent->size);
	if (options->size)
		extent->size = block_ceiling(wanted);
	if (getrandom(&extent->salt, sizeof(extent->salt), 0) != sizeof(extent->salt))
		return fail(errno, "cannot get random bytes: %m");
	return 0;
}

int caladan_extent_add(struct caladan_area *area, const struct extent *extent)
{
	struct extent *at = area->label->extents + area->label->count++;

	for (; at > area->label->extents && at[-1].offset > extent->offset; at--)
		*at = at[-1];
	*at = *extent;
	return store_label(area);
}

int caladan_log_remove(struct caladan_area *area, const char *name)
{
	struct extent *extent = caladan_extent_find(area, name), *last;
	int error = caladan_area_check_writable(area);

	if (error)
		return error;
	if (!extent)
		return fail(ENOENT, "the area has no log \"%s\"", name);
	for (const struct caladan_log *log = area->logs; log; log = log->next)
		if (log->extent.offset == extent->offset)
			return fail(EBUSY, "log \"%s\" is open", name);

	area_warn_onlooker(area);
	if (area->tracer)
		area->tracer->note_removal(area->tracer, extent);
	last = &area->label->extents[--area->label->count];
	memmove(extent, extent + 1, (last - extent) * sizeof(*extent));
	memset(last, 0, sizeof(*last));
	return store_label(area);
}
