// SPDX-License-Identifier: BSD-2-Clause
/*
 * The life of a process. The cell stops when the first one fails, or else when the last one ends,
 * so a server may put itself in the background.
 */
#include <sys/wait.h>

#include "devices/devices.h"
#include "files/mounts.h"
#include "memory/space.h"
#include "threads/thread.h"

#define STATUS_KILLED	 128 /* plus the signal, as a shell has it */
#define DESCRIPTOR_LIMIT 65536
#define CREATION_MASK	 022
#define MAX_ID		 (1 << 22) /* as on Linux */

struct list all_processes = EMPTY_LIST(all_processes);
void (*before_cell_stops)(void);

static struct process *first;

struct thread *thread_find(int id)
{
	for_each_process(process) for_each_item(
		thread, &process->threads, struct thread,
		link) if (thread->id == id &&
			  (!process->hidden || process == current_process)) return thread;
	return id ? NULL : current;
}

static bool is_in_use(int id)
{
	for_each_process(process)
	{
		if (process->id == id || process->inherited.group == id)
			return true;
		for_each_item(thread, &process->threads, struct thread, link)
			if (thread->id == id)
				return true;
	}
	return false;
}

int id_allocate(void)
{
	static int last = FIRST_PROCESS_ID - 1;

	do
		last = last == MAX_ID ? FIRST_PROCESS_ID + 1 : last + 1;
	while (is_in_use(last));
	return last;
}

bool process_matches(const struct process *process, int target)
{
	if (process->hidden)
		return process == current_process && process->id == target;
	if (target > 0)
		return process->id == target;
	return target == -1 || process->inherited.group ==
				       (target ? -(long)target : current_process->inherited.group);
}

static void ring_alarm(struct timer *timer, uint64_t times)
{
	(void)times;
	signal_process(OWNER_OF(timer, struct process, real_timer), SIGALRM,
		       (struct signal_cause){ .code = SI_KERNEL });
}

static struct inode *held(struct inode *inode)
{
	if (inode)
		inode->references++;
	return inode;
}

/* Closing a file may sleep, or visit another core. */
static void release_belongings(struct process *process)
{
	descriptors_release(process->descriptors);
	process->descriptors = NULL;
	timer_set(&process->real_timer, NEVER, 0);
	signal_timers_release();
	inode_release(process->inherited.root);
	inode_release(process->inherited.folder);
	inode_release(process->inherited.program);
	heap_give(process->words.text);
	if (process->hidden)
		process->space->has_lodger = false;
	space_release(process->space);
	process->space = NULL;
}

/* It takes over the space and the descriptors, either of which may be NULL for failure. */
static struct thread *create(const struct inheritance *inherited, struct space *space,
			     struct descriptors *descriptors)
{
	struct process *process = space && descriptors ? heap_take(sizeof(*process)) : NULL;
	struct thread *thread = NULL;

	if (process) {
		list_init(&process->threads);
		list_init(&process->timers);
		process->id = id_allocate();
		thread = thread_create(process);
	}
	if (!thread) {
		heap_give(process);
		space_release(space);
		descriptors_release(descriptors);
		return NULL;
	}
	process->space = space;
	process->descriptors = descriptors;
	process->inherited = *inherited;
	held(inherited->root);
	held(inherited->folder);
	held(inherited->program);
	process->real_timer.expire = ring_alarm;
	list_add_before(&all_processes, &process->link);
	return thread;
}

static struct inheritance defaults(void)
{
	struct inheritance inherited = { FIRST_PROCESS_ID, FIRST_PROCESS_ID, tree_root, tree_root,
					 .creation_mask = CREATION_MASK };

	for (unsigned int resource = 0; resource < RLIM_NLIMITS; resource++)
		inherited.limits[resource] = (struct rlimit){ RLIM_INFINITY, RLIM_INFINITY };
	inherited.limits[RLIMIT_STACK].rlim_cur = STACK_SIZE;
	inherited.limits[RLIMIT_NOFILE] = (struct rlimit){ DESCRIPTOR_LIMIT, MAX_DESCRIPTORS };
	return inherited;
}

struct thread *process_create_first(void)
{
	struct inheritance inherited = defaults();
	struct thread *thread = create(&inherited, space_create(), descriptors_create(console));

	if (thread) {
		first = current_process = thread->process;
		own_descriptors = first->descriptors;
		space_enter(first->space);
	}
	return thread;
}

static struct space *same_space(void)
{
	current_space->references++;
	return current_space;
}

struct thread *process_fork(bool shares_space)
{
	struct process *parent = current_process, *child;
	struct thread *thread =
		create(&parent->inherited, shares_space ? same_space() : space_fork(),
		       descriptors_copy(parent->descriptors));

	if (!thread)
		return NULL;
	child = thread->process;
	child->parent = parent;
	memcpy(child->actions, parent->actions, sizeof(child->actions));
	child->words.text = heap_take(parent->words.size);
	if (child->words.text) {
		child->words.size = parent->words.size;
		memcpy(child->words.text, parent->words.text, parent->words.size);
	}
	return thread;
}

void process_name(struct process *process, struct launch *launch)
{
	inode_release(process->inherited.program);
	process->inherited.program = held(launch->file);
	heap_give(process->words.text);
	process->words = launch->words;
	launch->words = (struct strings){ 0 };
}

struct thread *process_create_hidden(struct launch *launch, void (*on_exit)(int status))
{
	struct inheritance inherited = defaults();
	struct core_registers start;
	struct thread *thread = NULL;

	launch->program.lodged = true;
	if (!launch_map(launch, &start))
		thread = create(&inherited, same_space(), descriptors_create(console));
	if (!thread)
		return NULL;
	current_space->has_lodger = true;
	thread->registers.rip = start.rip;
	thread->registers.rsp = start.rsp;
	thread->affinity = 1ULL << HOME_CORE->number;
	thread->process->hidden = true;
	thread->process->on_exit = on_exit;
	process_name(thread->process, launch);
	return thread;
}

void process_await_vfork(struct process *child)
{
	child->vforker = current;
	current->vforked = child;
	while (current->vforked && !signal_is_fatal())
		thread_pause();
	if (current->vforked)
		child->vforker = NULL;
}

void process_release_vforker(void)
{
	struct thread *vforker = current_process->vforker;

	if (!vforker)
		return;
	current_process->vforker = NULL;
	vforker->vforked = NULL;
	thread_wake(vforker);
}

void process_dismiss_threads(void)
{
	for_each_item(thread, &current_process->threads, struct thread, link) {
		if (thread != current) {
			thread->exiting = true;
			signal_thread(thread, SIGKILL, SI_USER);
		}
	}
}

void process_exit(int status)
{
	if (!current->exiting) {
		current_process->status = status;
		process_dismiss_threads();
	}
	thread_exit();
}

void process_reap(struct process *zombie)
{
	list_remove(&zombie->link);
	pending_drop(&zombie->pending, UINT64_MAX);
	heap_give(zombie);
}

static void wake_threads(struct process *process)
{
	for_each_item(thread, &process->threads, struct thread, link)
		if (thread->awaits_process)
			thread_wake(thread);
}

static void orphan_children(const struct process *parent)
{
	for_each_process(child)
	{
		if (child->parent != parent)
			continue;
		child->parent = NULL;
		if (list_is_empty(&child->threads))
			process_reap(child);
		else if (child->orphan_signal)
			signal_process(child, child->orphan_signal,
				       (struct signal_cause){ SI_USER, .sender = parent->id });
	}
}

/* Returns whether the parent is to wait for it. */
static bool tell_parent(const struct process *child)
{
	struct process *parent = child->parent;

	if (!parent)
		return false;
	if (child->exit_signal)
		signal_process(parent, child->exit_signal, process_end_of(child));
	wake_threads(parent);
	return parent->actions[SIGCHLD].handler != (uintptr_t)SIG_IGN &&
	       !(parent->actions[SIGCHLD].flags & SA_NOCLDWAIT);
}

static bool ends_cell(const struct process *ending)
{
	if (ending->hidden || (ending == first && ending->status))
		return !ending->hidden;
	for_each_process(process) if (process != ending && !process->hidden &&
				      process->space) return false;
	return true;
}

static _Noreturn void stop_cell_with(int status)
{
	current->signals.blocked = UINT64_MAX; /* so that it can sleep */
	if (before_cell_stops)
		before_cell_stops();
	storage_flush();
	node_exit(WIFSIGNALED(status) ? STATUS_KILLED + WTERMSIG(status) : WEXITSTATUS(status));
}

static void end_process(struct process *process)
{
	process_release_vforker();
	release_belongings(process);
	if (ends_cell(process))
		stop_cell_with(process->status);
	if (process == first)
		first = NULL;
	if (process->on_exit)
		process->on_exit(process->status);
	list_remove(&current->link);
	orphan_children(process);
	if (!tell_parent(process))
		process_reap(process);
}

void process_leave(void)
{
	struct process *process = current_process;

	if (process->threads.next == process->threads.previous) {
		end_process(process);
	} else {
		list_remove(&current->link);
		wake_threads(process);
	}
	pending_drop(&current->signals.pending, UINT64_MAX);
	thread_end();
}
