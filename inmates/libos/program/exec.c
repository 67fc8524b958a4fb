// SPDX-License-Identifier: BSD-2-Clause
/* execve(). Whatever can fail with an error comes before the old program is given up. */
#include "files/tree.h"
#include "memory/space.h"
#include "threads/thread.h"

#define MAX_STRINGS_SIZE (STACK_SIZE / 8) /* of the arguments, and of the environment */

/* Abandons the call now, if copying them would. */
static long measure(const char *const *list, struct strings *strings)
{
	for (; list && list[strings->count]; strings->count++) {
		strings->size += strnlen(list[strings->count], MAX_STRINGS_SIZE) + 1;
		if (strings->size + strings->count * sizeof(*list) > MAX_STRINGS_SIZE)
			return -E2BIG;
	}
	return 0;
}

static long copy_in(const char *const *list, struct strings *strings)
{
	size_t at = 0;

	strings->text = heap_take(strings->size);
	for (size_t index = 0; strings->text && index < strings->count && at < strings->size;
	     index++) {
		size_t length = strnlen(list[index], strings->size - at - 1);

		memcpy(strings->text + at, list[index], length);
		at += length + 1;
	}
	return strings->text ? 0 : -ENOMEM;
}

/* Returns false if another thread was first to end the rest. */
static bool become_only_thread(void)
{
	const struct list *threads = &current_process->threads;

	if (!current->exiting)
		process_dismiss_threads();
	current->awaits_process = true;
	while (threads->next != threads->previous && !current->exiting)
		thread_pause();
	current->awaits_process = false;
	return !current->exiting;
}

static void start_afresh(void)
{
	struct core_registers *registers = &current->registers;

	*registers = (struct core_registers){ .cs = registers->cs,
					      .ss = registers->ss,
					      .rflags = registers->rflags };
	current->id = current_process->id;
	current->id_to_clear = NULL;
	current->robust_list = NULL;
	vector_state_load(&initial_vector_state);
	__asm__ volatile("wrfsbase %0; wrgsbase %0" : : "r"(0UL));
	signals_reset();
	capabilities_reset(&current->identity);
	node_attention = true;
}

/* The new space holds the files from here on, so this may sleep. */
static long replace_program(struct launch *launch, struct space *space, const char *name)
{
	struct space *old = current_space;
	struct core_registers start;
	long result;

	space_enter(space);
	result = launch_map(launch, &start);
	space_enter(old);
	if (!result) {
		thread_name_after(current, name);
		process_name(current_process, launch);
	}
	if (result || !become_only_thread()) {
		space_release(space);
		return result ?: -EINTR;
	}
	current_process->space = space;
	thread_enter_process();
	space_release(old);
	start_afresh();
	current->registers.rip = start.rip;
	current->registers.rsp = start.rsp;
	descriptors_close_for_exec();
	process_release_vforker();
	return 0;
}

long sys_execve(const char *path, const char *const *words, const char *const *environment)
{
	struct launch launch = { 0 };
	struct space *space;
	struct place place;
	long result = tree_find(AT_FDCWD, path, true, &place);

	if (!result && !(place.inode->mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return -EACCES;
	result = result ?: measure(words, &launch.words) ?: measure(environment, &launch.environment);
	result = result ?: copy_in(words, &launch.words) ?: copy_in(environment, &launch.environment);
	result = result ?: launch_prepare(&launch, path);
	if (!result) {
		space = space_create();
		result = space ? replace_program(&launch, space, path) : -ENOMEM;
	}
	heap_give(launch.words.text);
	heap_give(launch.environment.text);
	return result;
}
