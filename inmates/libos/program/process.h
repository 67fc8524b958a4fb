/* SPDX-License-Identifier: BSD-2-Clause */
/* Processes. They belong to the home core; their threads read them from any. */
#ifndef LIBOS_PROCESS_H
#define LIBOS_PROCESS_H

#include <sys/resource.h>

#include "program/program.h"
#include "threads/signals.h"
#include "time/timer.h"

#define FIRST_PROCESS_ID 2 /* not 1, which programs take for init */

/* What a child starts with a copy of. It holds a reference to each inode. */
struct inheritance {
	int group, session;
	struct inode *root, *folder, *program;
	mode_t creation_mask;
	struct rlimit limits[RLIM_NLIMITS];
};

struct process {
	struct list link, threads; /* one without threads is a zombie */
	int id;
	struct process *parent; /* NULL for the first, and for orphans */
	struct space *space;
	struct descriptors *descriptors;
	struct inheritance inherited;
	struct strings words; /* its command line */
	struct signal_action actions[SIGNAL_COUNT + 1];
	struct pending_signals pending;
	struct timer real_timer;
	struct list timers; /* those of timer_create() */
	int next_timer_id;
	uint64_t busy_time, children_time;
	int exit_signal, orphan_signal;
	int status;		/* as wait() gives it */
	struct thread *vforker; /* waits until it ends or starts another program */
	/* One of the library OS's own: no program sees it, and the cell does not wait for it. */
	bool hidden;
	void (*on_exit)(int status);
};

extern struct process *current_process;
extern struct list all_processes;
/* Runs on the home core, as the last thread, before the cell stops. It may sleep. */
extern void (*before_cell_stops)(void);

#define for_each_process(name) for_each_item(name, &all_processes, struct process, link)

/* Each of these returns the new process's one thread, not yet woken, or NULL. */

/* With an empty address space, which becomes the current one. */
struct thread *process_create_first(void);
struct thread *process_fork(bool shares_space);
/* Maps a prepared program beside the current one, with the console as its descriptors. */
struct thread *process_create_hidden(struct launch *launch, void (*on_exit)(int status));

/* For a thread or a process. */
int id_allocate(void);
/* 0 is the current one. */
struct process *process_find(int id);
/* Whether it is among those that kill() or wait() mean by that number. */
bool process_matches(const struct process *process, int target);
/* Takes over the launch's command line and file. */
void process_name(struct process *process, struct launch *launch);
void process_await_vfork(struct process *child);
void process_release_vforker(void);
/* Makes its other threads end soon. */
void process_dismiss_threads(void);
/* Ends the current process with that status, as wait() gives it. */
_Noreturn void process_exit(int status);
/* The last step of thread_exit(). */
_Noreturn void process_leave(void);
/* What SIGCHLD and waitid() say of a zombie. */
struct signal_cause process_end_of(const struct process *zombie);
void process_reap(struct process *zombie);

#endif
