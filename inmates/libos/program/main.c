// SPDX-License-Identifier: BSD-2-Clause
/* Sets up a node's Linux, and starts its program there. */
#include <libfdt.h>
#include <sys/stat.h>

#include "devices/devices.h"
#include "files/mounts.h"
#include "program/program.h"
#include "threads/thread.h"

#define PROGRAM_MODE (S_IFREG | 0755)

struct strings program_words;
const char *cell_name;

/* Node 0 runs the cell's program, and another node only what the cell file gives it. */
static bool has_program(const void *config)
{
	char name[sizeof("node4294967295")];

	format_string(name, sizeof(name), "node%u", node_number());
	return !node_number() || fdt_subnode_offset(config, 0, name) >= 0;
}

static void split_arguments(const char *name, const char *arguments)
{
	size_t name_size = strlen(name) + 1;
	char *text = needed(heap_take(name_size + strlen(arguments) + 1));
	int count;

	memcpy(text, name, name_size);
	count = words_split(memcpy(text + name_size, arguments, strlen(arguments) + 1));
	if (count < 0)
		give_up("arguments: a quote is not closed");
	program_words = (struct strings){ .text = text, .count = count + 1 };
	for (size_t word = 0; word < program_words.count; word++)
		program_words.size += strlen(text + program_words.size) + 1;
}

static _Noreturn void start_program(const char *name, const void *config)
{
	struct launch launch = { .words = program_words, .environment = environment_build(config) };
	struct thread *thread = needed(thread_create());
	const char *slash = strrchr(name, '/');

	if (node_image().start)
		tree_add_original(name, PROGRAM_MODE, node_image(), 0);
	if (launch_prepare(&launch, name))
		give_up("%s", launch.flaw);
	if (launch_map(&launch, &thread->registers))
		needed(NULL);
	program_words = launch.words;
	procfs_init(launch.file);
	format_string(thread->name, sizeof(thread->name), "%s", slash ? slash + 1 : name);
	heap_give(launch.environment.text);
	thread_run_first(thread);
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
	node_start_supervisor();
	split_arguments(name, node_arguments());

	tree_init();
	node_for_each_file(tree_add_original);
	devices_init();
	mounts_init(config);
	start_program(name, config);
}
