// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a cell has beyond its boot memory is a row of Linux's memory blocks, which grows and shrinks
 * at its end. The cell's command line makes them movable, so the kernel keeps nothing in them that
 * would have to stay. Linux's own records say which are there, so this file keeps none.
 */
#include "hotplug.h"
#include <linux/memory.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#define RESOURCE_NAME "System RAM (cloister)" /* in the form that Linux asks for */
#define HEADROOM      SZ_16M		      /* that is left available after a block has gone */

/* Places are offsets in the cell's memory, which skip the holes. */
static unsigned long frame_at(u64 offset)
{
	return PHYS_PFN(cloister_guest_address(offset));
}

static int add_block(u64 offset, u64 size)
{
	static const char *name; /* never freed, since the blocks outlive the module */
	gpa_t address = cloister_guest_address(offset);
	int error;

	name = name ?: kstrdup(RESOURCE_NAME, GFP_KERNEL);
	if (!name)
		return -ENOMEM;
	error = add_memory_driver_managed(first_online_node, address, size, name, MHP_NONE);
	if (error || pfn_to_online_page(frame_at(offset)))
		return error;
	pr_warn("Linux leaves new memory offline; boot it with memhp_default_state=online_movable\n");
	return remove_memory(address, size) ? 0 : -EPERM;
}

/* Pushing pages out of a block with no room elsewhere would end in the OOM killer. */
static int remove_block(u64 offset, u64 size)
{
	if (pfn_to_online_page(frame_at(offset)) &&
	    si_mem_available() * PAGE_SIZE < size + HEADROOM)
		return -ENOMEM;
	return offline_and_remove_memory(cloister_guest_address(offset), size);
}

u64 hotplug_set_memory(u64 boot_memory, u64 wanted)
{
	const u64 block = memory_block_size_bytes();
	gpa_t boot_end = cloister_guest_address(boot_memory);
	u64 first = boot_memory + (ALIGN(boot_end, block) - boot_end), end = first;
	int error = 0;

	while (page_is_ram(frame_at(end)))
		end += block;
	while (!error && end + block <= wanted) {
		error = add_block(end, block);
		end += error ? 0 : block;
	}
	while (!error && end > max(first, wanted)) {
		error = signal_pending(current) ? -EINTR : remove_block(end - block, block);
		end -= error ? 0 : block;
	}
	if (error)
		pr_warn("root asks for %llu MiB of memory, but it stays at %llu (error %d)\n",
			wanted / SZ_1M, end / SZ_1M, error);
	return end == first ? clamp(wanted, boot_memory, first) : end;
}
