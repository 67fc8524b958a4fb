// SPDX-License-Identifier: GPL-2.0-only
/*
 * A test-only module that plays a root gone wrong: it reads and writes all of the machine's RAM,
 * whoever owns it. Reading a file of /sys/module/memory_probe/parameters does the work:
 *
 *   secrets   counts the frames that hold a test inmate's secret
 *   planted   the same while one of root's own frames holds it, which shows that the search works
 *   blind     writes to each 2 MiB page, and counts those that drop the write and read as zeroes
 *   last      the kernel's address for the last page that `blind` counted
 *   hidden    the physical address of each of those pages, the first 64
 *   scratch   the physical address of a zeroed frame of root's, for devices to aim at
 *   touched   whether that frame is no longer zero
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/stop_machine.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <cloister/platform.h>
#include "secret.h"

#define FRAMES_PER_PAGE (CLOISTER_PAGE_SIZE / PAGE_SIZE)
#define MAX_PAGES	4096 /* 8 GiB, more than the tests' machines have */

struct sweep {
	u8 *window; /* the first frame of each page, mapped one after another */
	unsigned int count, blind;
};

static struct page *frames[MAX_PAGES];
static unsigned long last, hidden[64], scratch;
static unsigned int hidden_count;

static unsigned int count_secrets(void)
{
	unsigned int count = 0;

	for (unsigned long pfn = 0; pfn < MAX_PAGES * FRAMES_PER_PAGE; pfn++) {
		struct secret first;

		if (pfn_valid(pfn) &&
		    !copy_from_kernel_nofault(&first, pfn_to_kaddr(pfn), sizeof(first)))
			count += is_secret(first);
		if (pfn % FRAMES_PER_PAGE == 0)
			cond_resched();
	}
	return count;
}

static int get_secrets(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%u\n", count_secrets());
}

static int get_planted(char *text, const struct kernel_param *parameter)
{
	struct secret *frame = (struct secret *)__get_free_page(GFP_KERNEL);
	int length;

	if (!frame)
		return -ENOMEM;
	*frame = secret_at(PAGE_SIZE);
	length = get_secrets(text, parameter);
	memzero_explicit(frame, sizeof(*frame));
	free_page((unsigned long)frame);
	return length;
}

/*
 * Runs while nothing else in root does. It writes only to frames that read as zeroes, which keeps
 * it away from the code, stack and page tables in use, and puts the zero back.
 */
static int write_frames(void *argument)
{
	struct sweep *sweep = argument;

	for (unsigned int i = 0; i < sweep->count; i++) {
		u64 *frame = (u64 *)(sweep->window + i * PAGE_SIZE);

		if (memchr_inv(frame, 0, PAGE_SIZE))
			continue;
		WRITE_ONCE(*frame, U64_MAX);
		if (!READ_ONCE(*frame)) {
			if (sweep->blind < ARRAY_SIZE(hidden))
				hidden[sweep->blind] = page_to_phys(frames[i]);
			sweep->blind++;
			last = (unsigned long)page_address(frames[i]);
		}
		WRITE_ONCE(*frame, 0);
	}
	return 0;
}

static int get_blind(char *text, const struct kernel_param *parameter)
{
	struct sweep sweep = {};

	for (unsigned long page = 0; page < MAX_PAGES; page++)
		if (pfn_valid(page * FRAMES_PER_PAGE) && page_is_ram(page * FRAMES_PER_PAGE))
			frames[sweep.count++] = pfn_to_page(page * FRAMES_PER_PAGE);
	sweep.window = vmap(frames, sweep.count, VM_MAP, PAGE_KERNEL);
	if (!sweep.window)
		return -ENOMEM;
	stop_machine(write_frames, &sweep, NULL);
	vunmap(sweep.window);
	hidden_count = min_t(unsigned int, sweep.blind, ARRAY_SIZE(hidden));
	return sysfs_emit(text, "%u\n", sweep.blind);
}

static int get_touched(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%u\n", !!memchr_inv(phys_to_virt(scratch), 0, PAGE_SIZE));
}

static int __init probe_init(void)
{
	void *frame = (void *)get_zeroed_page(GFP_KERNEL);

	if (!frame)
		return -ENOMEM;
	scratch = virt_to_phys(frame);
	return 0;
}

static void __exit probe_exit(void)
{
	free_page((unsigned long)phys_to_virt(scratch));
}

module_init(probe_init);
module_exit(probe_exit);

static const struct kernel_param_ops touched_ops = { .get = get_touched };
static const struct kernel_param_ops secrets_ops = { .get = get_secrets };
static const struct kernel_param_ops planted_ops = { .get = get_planted };
static const struct kernel_param_ops blind_ops = { .get = get_blind };

module_param_cb(secrets, &secrets_ops, NULL, 0400);
module_param_cb(planted, &planted_ops, NULL, 0400);
module_param_cb(blind, &blind_ops, NULL, 0400);
module_param_cb(touched, &touched_ops, NULL, 0400);
module_param(last, ulong, 0400);
module_param(scratch, ulong, 0400);
module_param_array(hidden, ulong, &hidden_count, 0400);

MODULE_DESCRIPTION("Reads and writes all of RAM, for Cloister's tests");
MODULE_LICENSE("GPL");
