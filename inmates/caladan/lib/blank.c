// SPDX-License-Identifier: BSD-2-Clause
/*
 * Whether an area is blank. A large drive takes hours to read, so this reads both ends, where
 * partition tables, file systems and RAID keep their marks, and samples what is between.
 */
#include <inttypes.h>

#include "internal.h"

#define EDGE	(2 << 20)
#define PIECE	(256 << 10)
#define SAMPLES 256

struct search {
	struct caladan_area *area;
	const uint8_t *label;
	uint8_t *buffer;
};

/* An NVMe drive reads unwritten blocks as all zeroes or all ones (Identify Namespace, DLFEAT). */
static bool is_blank_block(const uint8_t *block)
{
	const uint64_t *words = (const uint64_t *)block;
	uint64_t differences = 0;

	for (size_t i = 0; i < CALADAN_BLOCK / sizeof(*words); i++)
		differences |= words[i] ^ words[0];
	return !differences && (words[0] == 0 || words[0] == UINT64_MAX);
}

static bool is_torn_label(const uint8_t *block, const uint8_t *label)
{
	for (size_t i = 0; i < CALADAN_BLOCK; i++)
		if (block[i] != label[i] && block[i] != 0 && block[i] != UINT8_MAX)
			return false;
	return true;
}

static int check_piece(const struct search *search, uint64_t start, uint64_t size)
{
	int error = caladan_area_transfer(search->area, CALADAN_READ, search->buffer, start, size);
	uint64_t second = logs_end(search->area->device->size);

	for (uint64_t at = start; at < start + size && !error; at += CALADAN_BLOCK) {
		const uint8_t *block = search->buffer + (at - start);

		if (is_blank_block(block) ||
		    (at < LOGS_START && is_torn_label(block, search->label + at)) ||
		    (at >= second && is_torn_label(block, search->label + (at - second))))
			continue;
		error = fail(EMEDIUMTYPE,
			     "the area is neither Caladan's nor blank: the block at byte %" PRIu64
			     " holds data",
			     at);
	}
	return error;
}

static int check_range(const struct search *search, uint64_t start, uint64_t end)
{
	int error = 0;

	for (uint64_t at = start; at < end && !error; at += PIECE)
		error = check_piece(search, at, min(PIECE, end - at));
	return error;
}

int caladan_check_blank(struct caladan_area *area, const struct label *label)
{
	struct search search = { area, (const uint8_t *)label,
				 caladan_buffer_allocate(area, PIECE) };
	uint64_t middle = min(EDGE, label->size);
	uint64_t last = max(middle, label->size - middle);
	uint64_t stride = block_ceiling((last - middle) / SAMPLES);
	int error;

	if (!search.buffer)
		return fail_memory();
	error = check_range(&search, 0, middle);
	if (!error)
		error = check_range(&search, last, label->size);
	for (uint64_t at = middle; at < last && !error; at += stride)
		error = check_piece(&search, at, CALADAN_BLOCK);
	caladan_buffer_free(area, search.buffer, PIECE);
	return error;
}
