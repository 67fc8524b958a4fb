// SPDX-License-Identifier: BSD-2-Clause
/* What /proc and /sys say about the program, its CPUs and its memory. */
#include "files/tree.h"
#include "memory/space.h"
#include "program/program.h"
#include "threads/thread.h"

#define CPUS		"/sys/devices/system/cpu"
#define NODES		"/sys/devices/system/node"
#define HUGE_PAGES	"/hugepages/hugepages-2048kB"
#define GENERATED_MODE	(S_IFREG | 0444)
#define PAGEMAP_PRESENT (1ULL << 63)
/* So that a program which takes every huge page can still have a heap. */
#define SPARE_PAGES    2
#define MASK_WORD_BITS 32

/* What servers look at before they start. */
static const struct {
	const char *path, *text;
} settings[] = {
	{ "proc/sys/fs/file-max", "1048576" },
	{ "proc/sys/fs/nr_open", "1048576" },
	{ "proc/sys/kernel/ngroups_max", "65536" },
	{ "proc/sys/kernel/randomize_va_space", "0" },
	{ "proc/sys/net/core/somaxconn", "4096" },
	{ "proc/sys/vm/overcommit_memory", "1" },
	{ "proc/loadavg", "0.00 0.00 0.00 1/1 2" },
	{ "sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]" },
	{ "sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc" },
};

static uint64_t huge_pages(void)
{
	uint64_t free = frames_free_large_pages();

	return free - MIN(free, SPARE_PAGES);
}

static void show_huge_pages(struct contents *text)
{
	text_append(text, "%lu\n", huge_pages());
}

static void show_memory(struct contents *text)
{
	text_append(text, "MemTotal: %llu kB\nMemFree: %llu kB\nMemAvailable: %llu kB\n",
		    frames_total_bytes() / KIB, frames_free_bytes() / KIB,
		    frames_free_bytes() / KIB);
	text_append(text, "HugePages_Total: %lu\nHugePages_Free: %lu\nHugepagesize: %llu kB\n",
		    huge_pages(), huge_pages(), LARGE_SIZE / KIB);
}

static void show_node_memory(struct contents *text)
{
	text_append(text, "Node 0 MemTotal: %llu kB\nNode 0 MemFree: %llu kB\n",
		    frames_total_bytes() / KIB, frames_free_bytes() / KIB);
}

/* There is one count for all processes. */
static uint64_t used_memory(void)
{
	return frames_total_bytes() - frames_free_bytes();
}

static unsigned int thread_count(void)
{
	unsigned int count = 0;

	for_each_item(thread, &current_process->threads, struct thread, link)
		count++;
	return count;
}

static void append_mask(struct contents *text, uint64_t mask)
{
	if (core_count > MASK_WORD_BITS)
		text_append(text, "%lx,%08x\n", mask >> MASK_WORD_BITS, (uint32_t)mask);
	else
		text_append(text, "%lx\n", mask);
}

static void show_status(struct contents *text)
{
	text_append(text, "Name:\t%s\nPid:\t%d\nVmRSS:\t%llu kB\nThreads:\t%u\nCpus_allowed:\t",
		    current->name, current_process->id, used_memory() / KIB, thread_count());
	append_mask(text, current->affinity);
	text_append(text, "Mems_allowed:\t00000001\n");
}

/* The fields of proc(5), up to the resident pages. */
static void show_stat(struct contents *text)
{
	const struct process *process = current_process;

	text_append(text, "%d (%s) R %d %d %d 0 -1 0 0 0 0 0 %llu 0 0 0 20 0 %u 0 0 %lu %llu 0\n",
		    process->id, current->name, process->parent ? process->parent->id : 1,
		    process->inherited.group, process->inherited.session,
		    threads_busy_time() / (NANOSECONDS / HZ), thread_count(), used_memory(),
		    used_memory() / FRAME_SIZE);
}

static void show_statm(struct contents *text)
{
	text_append(text, "%llu %llu 0 0 0 0 0\n", used_memory() / FRAME_SIZE,
		    used_memory() / FRAME_SIZE);
}

static void show_words(struct contents *text)
{
	contents_write(text, 0, current_process->words.text, current_process->words.size);
}

static void aim_at_program(struct inode *link)
{
	char room[PATH_MAX];
	long length = inode_path(current_process->inherited.program, room);

	if (length > 0)
		memcpy(link->target, room + PATH_MAX - length, length);
}

static void show_maps(struct contents *text)
{
	for_each_region(region, 0, SPACE_END)
		text_append(text, "%08lx-%08lx %c%c%c%c %08lx 00:00 0%s\n", region->start,
			    region->end, region->protection & PROT_READ ? 'r' : '-',
			    region->protection & PROT_WRITE ? 'w' : '-',
			    region->protection & PROT_EXEC ? 'x' : '-',
			    region->backing == BACKING_SHARED ? 's' : 'p',
			    region->contents ? region->offset : 0,
			    region->end == STACK_END ? " [stack]" : "");
}

static long read_pagemap(struct file *file, struct buffers *buffers, uint64_t offset)
{
	uint64_t page = offset / sizeof(uint64_t), first = page;

	(void)file;
	if ((offset | buffers->left) % sizeof(uint64_t))
		return -EINVAL;
	for (; buffers->left && page < SPACE_END / FRAME_SIZE; page++) {
		gpa_t frame = space_translate(page * FRAME_SIZE);
		uint64_t entry = frame ? PAGEMAP_PRESENT | frame / FRAME_SIZE : 0;

		buffers_put(buffers, &entry, sizeof(entry));
	}
	return (page - first) * sizeof(uint64_t);
}

static long open_pagemap(struct inode *inode, int flags)
{
	static const struct file_type type = { S_IFREG, .seekable = true, .read = read_pagemap };

	(void)inode;
	return descriptor_add(file_create(&type, sizeof(struct file), flags), flags);
}

static void add_huge_pages(const char *folder)
{
	static const char *const unused[] = { "resv_hugepages", "surplus_hugepages",
					      "nr_overcommit_hugepages" };

	tree_add(GENERATED_MODE, "%s/free_hugepages", folder)->show = show_huge_pages;
	tree_add(GENERATED_MODE, "%s/nr_hugepages", folder)->show = show_huge_pages;
	for (size_t index = 0; index < COUNT_OF(unused); index++)
		text_append(tree_add_text(folder, unused[index]), "0\n");
}

static void add_cpu(unsigned int number, struct contents *summary)
{
	char link[sizeof(NODES "/node0/cpu64")], folder[sizeof(CPUS "/cpu64")];

	format_string(folder, sizeof(folder), CPUS "/cpu%u", number);
	format_string(link, sizeof(link), NODES "/node0/cpu%u", number);
	text_append(tree_add_text(folder, "topology/core_id"), "%u\n", number);
	text_append(tree_add_text(folder, "topology/physical_package_id"), "0\n");
	tree_add_link(link, folder);
	text_append(summary, "processor\t: %u\ncpu MHz\t\t: %u.%03u\n\n", number,
		    node_tsc_khz() / 1000, node_tsc_khz() % 1000);
}

static void add_topology(void)
{
	static const char *const lists[] = { "cpu/online", "cpu/possible", "cpu/present",
					     "node/node0/cpulist" };
	struct contents *summary = tree_add_text("/proc", "cpuinfo");

	for (size_t index = 0; index < COUNT_OF(lists); index++)
		text_append(tree_add_text("/sys/devices/system", lists[index]),
			    core_count > 1 ? "0-%u\n" : "%u\n", core_count - 1);
	text_append(tree_add_text(NODES, "online"), "0\n");
	text_append(tree_add_text(NODES, "possible"), "0\n");
	append_mask(tree_add_text(NODES, "node0/cpumap"), all_cores());
	tree_add(GENERATED_MODE, NODES "/node0/meminfo")->show = show_node_memory;
	for (unsigned int number = 0; number < core_count; number++)
		add_cpu(number, summary);
}

static void add_self(void)
{
	struct inode *program = tree_add(S_IFLNK | ACCESSPERMS, "/proc/self/exe");
	char path[sizeof("/proc/2")];

	program->target = needed(heap_take(PATH_MAX));
	program->aim = aim_at_program;
	tree_add(GENERATED_MODE, "/proc/self/cmdline")->show = show_words;
	tree_add(GENERATED_MODE, "/proc/self/stat")->show = show_stat;
	tree_add(GENERATED_MODE, "/proc/self/statm")->show = show_statm;
	tree_add(GENERATED_MODE, "/proc/self/status")->show = show_status;
	tree_add(GENERATED_MODE, "/proc/self/maps")->show = show_maps;
	tree_add(GENERATED_MODE, "/proc/self/pagemap")->open = open_pagemap;
	format_string(path, sizeof(path), "/proc/%d", FIRST_PROCESS_ID);
	tree_add_link(path, "self");
}

void procfs_init(void)
{
	add_self();
	add_topology();
	add_huge_pages("/sys/kernel/mm" HUGE_PAGES);
	add_huge_pages(NODES "/node0" HUGE_PAGES);
	tree_add(GENERATED_MODE, "/proc/meminfo")->show = show_memory;
	text_append(tree_add_text("/proc", "mounts"),
		    "rootfs / tmpfs rw 0 0\nhugetlbfs %s hugetlbfs rw,pagesize=2M 0 0\n",
		    HUGE_PAGE_FOLDER);
	for (size_t index = 0; index < COUNT_OF(settings); index++)
		text_append(tree_add_text("", settings[index].path), "%s\n", settings[index].text);
}
