// SPDX-License-Identifier: BSD-2-Clause
/*
 * Labels and anchors, which change in place. One copy is whole and durable while the other is
 * written, and nothing relies on a change until both have it. So neither a crash nor the loss of
 * one copy can bring back an older state that matters.
 */
#include "checksum.h"
#include "internal.h"

static uint32_t twin_checksum(const struct twin *twin, const struct twin_header *copy)
{
	return ~crc_add(CRC_START, &copy->version,
			twin->size - offsetof(struct twin_header, version));
}

static int read_copy(struct caladan_area *area, const struct twin *twin, unsigned int index,
		     struct twin_header *copy)
{
	int error = caladan_area_transfer(area, CALADAN_READ, copy, twin->offsets[index],
					  block_ceiling(twin->size));

	if (error)
		return error;
	if (memcmp(copy->magic, twin->magic, MAGIC_SIZE) != 0)
		return -ENODATA;
	return copy->checksum == twin_checksum(twin, copy) ? 0 : -EUCLEAN;
}

/* The most telling of two reasons why a copy is of no use. */
static int worse(int first, int second)
{
	if (first == -ENODATA || (first == -EUCLEAN && second != -ENODATA))
		return second;
	return first;
}

int caladan_twin_load(struct caladan_area *area, struct twin *twin)
{
	struct twin_header *other = caladan_buffer_allocate(area, block_ceiling(twin->size));
	uint64_t first_offset = twin->offsets[0];
	int first, second;

	if (!other)
		return fail_memory();
	first = read_copy(area, twin, 0, twin->contents);
	if (!first && twin->locate_second)
		twin->locate_second(area);
	second = read_copy(area, twin, 1, other);
	twin->whole_copies = !first + !second;

	if (!second && (first || other->generation >= twin->contents->generation)) {
		memcpy(twin->contents, other, twin->size);
	} else {
		twin->offsets[0] = twin->offsets[1];
		twin->offsets[1] = first_offset;
	}
	caladan_buffer_free(area, other, block_ceiling(twin->size));
	return twin->whole_copies ? 0 : worse(first, second);
}

void caladan_twin_seal(struct twin *twin)
{
	struct twin_header *header = twin->contents;

	memcpy(header->magic, twin->magic, MAGIC_SIZE);
	header->version = FORMAT_VERSION;
	header->generation++;
	header->checksum = twin_checksum(twin, header);
}

int caladan_twin_store(struct caladan_area *area, struct twin *twin)
{
	/* What was read may be no more than what a program that died left in the disk's cache. */
	int error = caladan_area_transfer(area, CALADAN_FLUSH, NULL, 0, 0);

	caladan_twin_seal(twin);
	for (unsigned int copy = 0; copy < 2 && !error; copy++) {
		error = caladan_area_transfer(area, CALADAN_WRITE, twin->contents,
					      twin->offsets[copy], block_ceiling(twin->size));
		if (!error)
			error = caladan_area_transfer(area, CALADAN_FLUSH, NULL, 0, 0);
	}
	return error;
}
