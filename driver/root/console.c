// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root's end of a cell's console. The cell can change any of the ring at any time, so `written` is
 * only ever a hint: whatever it says, a read stays inside the ring and moves at most one ringful.
 */
#include "driver.h"
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <cloister/console.h>

#define RING_ORDER get_order(CLOISTER_CONSOLE_SIZE)

/* A writer stores a byte before it counts it, so the very oldest may already be gone. */
#define READABLE_BYTES (CLOISTER_CONSOLE_TEXT - 1ULL)

struct cloister_console *console_ring_new(void)
{
	struct page *pages = alloc_pages(GFP_GENTLE | __GFP_ZERO, RING_ORDER);

	return pages ? page_address(pages) : NULL;
}

void console_ring_free(struct cloister_console *ring)
{
	free_pages((unsigned long)ring, RING_ORDER);
}

u64 console_ring_position(const struct cloister_console *ring)
{
	return smp_load_acquire(&ring->written);
}

/* How many of the bytes from `position` on have been overwritten. */
static u64 overwritten(u64 position, u64 written)
{
	u64 oldest = written - min(written, READABLE_BYTES);

	return oldest - min(oldest, position);
}

static void copy_from_ring(char *to, const struct cloister_console *ring, u64 position, size_t size)
{
	size_t offset = position % CLOISTER_CONSOLE_TEXT;
	size_t before_wrap = min_t(size_t, size, CLOISTER_CONSOLE_TEXT - offset);

	memcpy(to, &ring->text[offset], before_wrap);
	memcpy(to + before_wrap, ring->text, size - before_wrap);
}

int console_ring_read(const struct cloister_console *ring, struct cloister_text_request *text)
{
	u64 written = console_ring_position(ring);
	u64 lost = overwritten(text->position, written);
	/* A reader is ahead if the cell has turned the count back. It goes on from there. */
	u64 start = min(text->position + lost, written);
	u64 size = min(written - start, text->bytes.count);
	char *copy = kvmalloc(size, GFP_KERNEL);
	unsigned long uncopied;
	u64 spoilt;

	if (!copy)
		return -ENOMEM;
	copy_from_ring(copy, ring, start, size);
	smp_rmb(); /* the text first, then how far the writer got meanwhile */
	spoilt = min(overwritten(start, console_ring_position(ring)), size);
	uncopied = copy_to_user(u64_to_user_ptr(text->bytes.address), copy + spoilt, size - spoilt);
	kvfree(copy);
	if (uncopied)
		return -EFAULT;

	text->bytes.count = size - spoilt;
	text->lost = lost + spoilt;
	text->position = start + size;
	return 0;
}

int console_type(u32 cell_id, struct cloister_text_request *text)
{
	size_t size = min_t(u64, text->bytes.count, PAGE_SIZE);
	struct cloister_result result;
	void *keys;

	text->lost = 0;
	if (!size)
		return 0;
	keys = memdup_user(u64_to_user_ptr(text->bytes.address), size);
	if (IS_ERR(keys))
		return (int)PTR_ERR(keys);
	result = hypervisor_try(HYPERCALL(CELL_INPUT, cell_id, hypervisor_buffer(keys), size));
	kfree(keys);
	if (result.error)
		return hypervisor_verdict(&text->request, result);
	text->bytes.count = result.value;
	text->position += result.value;
	return 0;
}
