// SPDX-License-Identifier: BSD-2-Clause
/* One bit for each frame from address 0 up, set while it is free. A free frame is all zeroes. */
#include "base/lock.h"
#include "memory/frames.h"

#define WORD_BITS	64
#define WORDS_PER_LARGE (FRAMES_PER_LARGE / WORD_BITS)

uintptr_t frames_window;

static SHARED struct lock lock;
static SHARED uint64_t *bitmap;
static SHARED uint64_t frame_limit, total_frames, free_frames;
static SHARED uint64_t free_limit; /* no frame from this one up is free */

static bool is_free(uint64_t frame)
{
	return bitmap[frame / WORD_BITS] >> frame % WORD_BITS & 1;
}

static void flip(uint64_t first, uint64_t count)
{
	for (uint64_t frame = first, step; count; frame += step, count -= step) {
		step = MIN(count, WORD_BITS - frame % WORD_BITS);
		bitmap[frame / WORD_BITS] ^= UINT64_MAX >> -step % WORD_BITS << frame % WORD_BITS;
	}
}

static gpa_t claim(uint64_t first, uint64_t count)
{
	flip(first, count);
	free_frames -= count;
	return first * FRAME_SIZE;
}

static void mark_free(gpa_t address, size_t count)
{
	flip(address / FRAME_SIZE, count);
	free_frames += count;
	free_limit = MAX(free_limit, address / FRAME_SIZE + count);
}

void frames_give(gpa_t address, size_t count)
{
	memset(frames_pointer(address), 0, count * FRAME_SIZE);
	lock_take(&lock);
	mark_free(address, count);
	lock_give(&lock);
}

void frames_init(const struct span *spans, size_t count, uintptr_t window)
{
	gpa_t end = spans[count - 1].end;
	uint64_t bitmap_size = align_up(end / FRAME_SIZE / CHAR_BIT, FRAME_SIZE);

	frames_window = window;
	frame_limit = end / FRAME_SIZE;
	free_frames = free_limit = 0;
	end -= bitmap_size;
	bitmap = frames_pointer(end);
	for (const struct span *span = spans; span < spans + count; span++)
		mark_free(span->start, (MIN(span->end, end) - span->start) / FRAME_SIZE);
	total_frames = free_frames;
}

/* The number after that of the highest free frame below `limit`, or 0. */
static uint64_t skip_taken(uint64_t limit)
{
	while (limit && !is_free(limit - 1))
		limit = bitmap[(limit - 1) / WORD_BITS] ? limit - 1
							: align_down(limit - 1, WORD_BITS);
	return limit;
}

static gpa_t take_run(size_t count)
{
	uint64_t end = free_limit = skip_taken(free_limit), first = end;

	while (first && end - first < count) {
		if (is_free(first - 1))
			first--;
		else
			first = end = skip_taken(first);
	}
	return end - first == count ? claim(first, count) : 0;
}

gpa_t frames_take(size_t count)
{
	gpa_t run;

	lock_take(&lock);
	run = take_run(count);
	lock_give(&lock);
	return run;
}

static bool large_is_free(gpa_t address)
{
	uint64_t first = address / FRAME_SIZE, all = first < frame_limit ? UINT64_MAX : 0;

	for (size_t word = 0; all && word < WORDS_PER_LARGE; word++)
		all &= bitmap[first / WORD_BITS + word];
	return all == UINT64_MAX;
}

gpa_t frames_find_large(gpa_t from, uint64_t size)
{
	gpa_t start = align_up(from, LARGE_SIZE);

	for (gpa_t page = start; page < frame_limit * FRAME_SIZE; page += LARGE_SIZE) {
		if (!large_is_free(page))
			start = page + LARGE_SIZE;
		else if (page + LARGE_SIZE - start >= size)
			return start;
	}
	return 0;
}

gpa_t frames_take_large(gpa_t wanted)
{
	gpa_t page;

	lock_take(&lock);
	page = wanted ?: frames_find_large(0, LARGE_SIZE);
	page = large_is_free(page) ? claim(page / FRAME_SIZE, FRAMES_PER_LARGE) : 0;
	lock_give(&lock);
	return page;
}

uint64_t frames_total_bytes(void)
{
	return total_frames * FRAME_SIZE;
}

uint64_t frames_free_bytes(void)
{
	return free_frames * FRAME_SIZE;
}

uint64_t frames_free_large_pages(void)
{
	uint64_t count = 0;

	for (gpa_t page = 0; page < frame_limit * FRAME_SIZE; page += LARGE_SIZE)
		count += large_is_free(page);
	return count;
}
