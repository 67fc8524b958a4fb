// SPDX-License-Identifier: BSD-2-Clause
/* A file from the initrd is read where it lies, and copied a page at a time as it changes. */
#include "base/lock.h"
#include "memory/contents.h"

struct contents *contents_create(bool large)
{
	struct contents *contents = heap_take(sizeof(*contents));

	if (contents)
		*contents = (struct contents){ .references = 1, .large = large };
	return contents;
}

static void give_large(gpa_t page)
{
	frames_give(page, FRAMES_PER_LARGE);
}

static void release_pages(struct contents *contents, uint64_t first, uint64_t end)
{
	page_tree_release(&contents->pages, first, end,
			  contents->large ? give_large : page_give_frame);
}

void contents_release(struct contents *contents)
{
	if (!contents || --contents->references)
		return;
	release_pages(contents, 0, UINT64_MAX);
	heap_give(contents);
}

gpa_t contents_find(const struct contents *contents, uint64_t offset)
{
	GUARD_MEMORY;
	uint64_t page_size = contents_page_size(contents);
	gpa_t page = page_tree_get(&contents->pages, offset / page_size);

	return page ? page + offset % page_size : 0;
}

/* Returns how many bytes the original had. */
static size_t copy_original(const struct contents *contents, uint64_t offset, void *to, size_t size)
{
	if (offset >= contents->original_size)
		return 0;
	size = MIN(size, contents->original_size - offset);
	memcpy(to, contents->original + offset, size);
	return size;
}

gpa_t contents_provide(struct contents *contents, uint64_t offset, gpa_t wanted)
{
	GUARD_MEMORY;
	uint64_t page_size = contents_page_size(contents), start = align_down(offset, page_size);
	gpa_t *page = page_tree_place(&contents->pages, offset / page_size);

	if (page && !*page) {
		*page = contents->large ? frames_take_large(wanted) : frames_take(1);
		if (*page)
			copy_original(contents, start, frames_pointer(*page), page_size);
	}
	return page && *page ? *page + offset - start : 0;
}

static size_t rest_of_page(const struct contents *contents, uint64_t offset, size_t size)
{
	return MIN(size, contents_page_size(contents) - offset % contents_page_size(contents));
}

void contents_read(const struct contents *contents, uint64_t offset, void *buffer, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		gpa_t from = contents_find(contents, offset + done);
		char *to = (char *)buffer + done;

		step = rest_of_page(contents, offset + done, size - done);
		if (from) {
			memcpy(to, frames_pointer(from), step);
		} else {
			size_t copied = copy_original(contents, offset + done, to, step);

			memset(to + copied, 0, step - copied);
		}
	}
}

size_t contents_write(struct contents *contents, uint64_t offset, const void *bytes, size_t size)
{
	size_t done = 0;

	for (size_t step; done < size; done += step) {
		gpa_t to = contents_provide(contents, offset + done, 0);

		if (!to)
			break;
		step = rest_of_page(contents, offset + done, size - done);
		memcpy(frames_pointer(to), (const char *)bytes + done, step);
		contents->size = MAX(contents->size, offset + done + step);
	}
	return done;
}

static void zero_within_page(struct contents *contents, uint64_t start, uint64_t end)
{
	gpa_t address = start < end ? contents_find(contents, start) : 0;

	if (address)
		memset(frames_pointer(address), 0, end - start);
}

bool contents_erase(struct contents *contents, uint64_t start, uint64_t end)
{
	GUARD_MEMORY;
	uint64_t page_size = contents_page_size(contents);
	uint64_t first = MIN(align_up(start, page_size), end);
	uint64_t last = MAX(align_down(end, page_size), first);

	/* The original would show through a hole, so what follows that gets pages first. */
	for (uint64_t at = align_down(end, page_size); at < contents->original_size;
	     at += page_size)
		if (!contents_provide(contents, at, 0))
			return false;
	contents->original_size = MIN(contents->original_size, start);
	zero_within_page(contents, start, first);
	zero_within_page(contents, last, end);
	release_pages(contents, first / page_size, last / page_size);
	return true;
}
