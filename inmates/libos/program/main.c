// SPDX-License-Identifier: BSD-2-Clause
/* Sets up a node's Linux, and starts its program there. */
#include <libfdt.h>
#include <sys/stat.h>

#include "devices/devices.h"
#include "files/mounts.h"
#include "program/program.h"
#include "threads/thread.h"

#define PROGRAM_MODE (S_IFREG | 0755)

const char *cell_name;

/* A node that takes no part in the cell's program runs only what the cell file gives it. */
static bool has_program(const void *config)
{
	char name[sizeof("node4294967295")];

	format_string(name, sizeof(name), "node%u", node_number());
	return node_number() < node_peer_count() || fdt_subnode_offset(config, 0, name) >= 0;
}

static struct strings split_arguments(const char *name, const char *arguments)
{
	size_t name_size = strlen(name) + 1;
	char *text = needed(heap_take(name_size + strlen(arguments) + 1));
	struct strings words;
	int count;

	memcpy(text, name, name_size);
	count = words_split(memcpy(text + name_size, arguments, strlen(arguments) + 1));
	if (count < 0)
		give_up("arguments: a quote is not closed");
	words = (struct strings){ .text = text, .count = count + 1 };
	for (size_t word = 0; word < words.count; word++)
		words.size += strlen(text + words.size) + 1;
	return words;
}

static void start_program(const char *name, const void *config)
{
	struct launch launch = { .words = split_arguments(name, node_arguments()),
				 .environment = environment_build(config) };
	struct thread *thread = needed(process_create_first());

	if (node_image().start)
		tree_add_original(name, PROGRAM_MODE, node_image(), 0);
	if (launch_prepare(&launch, name))
		give_up("%s", launch.flaw);
	if (launch_map(&launch, &thread->registers))
		needed(NULL);
	process_name(thread->process, &launch);
	thread_name_after(thread, name);
	heap_give(launch.environment.text);
	thread_wake(thread);
}

static void start_home(const char *name, const void *config)
{
	futexes_init();
	tree_init();
	node_for_each_file(tree_add_original);
	procfs_init();
	devices_init();
	mounts_init(config);
	start_program(name, config);
}

int main(void)
{
	const char *name = node_image_name();
	const void *config = node_config();

	/* Debian's libfdt reads its stack guard through FS. */
	__asm__ volatile("wrfsbase %0" : : "r"(&initial_vector_state));
	while (!has_program(config))
		node_idle(NEVER);
	cell_name = fdt_getprop(config, 0, "label", NULL);
	node_take_memory();
	cores_init();
	calls_init();
	node_start_supervisor();
	if (this_core == HOME_CORE)
		start_home(name, config);
	threads_run();
}
