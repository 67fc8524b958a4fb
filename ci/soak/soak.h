/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs the real command in the root cell of `ci/vm --checked`, and looks at what it has done.
 * call_probe and allocation_probe are loaded. Whatever is wrong ends the program with status 1.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control.h"
#include "tests/checker/calls.h"

#define PATIENCE_MS 120000 /* anything slower has hung */
#define GLANCE_US   10000
#define LINE_SIZE   256
#define KILLED	    (-1) /* in place of a status */
#define PROBE(name) "/sys/module/allocation_probe/parameters/" name

/* main.c */

extern struct control control;

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);
void add_text(struct buffer *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* commands.c */

struct command {
	char line[LINE_SIZE]; /* the words after "cloister" */
	pid_t process;
	int output;
	int status;
	struct error said;
};

/* With `traced`, it stops before its first instruction. */
void command_start(struct command *command, const char *line, bool traced);
bool command_ends_within(const struct command *command, int milliseconds);
void command_finish(struct command *command);
/* Each of these lines has to succeed. They are parted by semicolons. */
void commands_run(const char *lines);
void destroy_cells(void);

pid_t daemon_process(void);
/* Kills it, if it is still there, and starts another. */
void daemon_replace(void);

/* trace.c */

enum moments {
	MOMENTS_FALLIBLE, /* system calls that need memory */
	MOMENTS_CHANGING, /* those that change what others can see */
};

/* Lets a traced process go as far as its nth such call. Returns false if the command ends first. */
bool trace_until(pid_t process, const struct command *command, enum moments moments,
		 unsigned int nth);
void trace_attach(pid_t process);
void trace_fail_call(pid_t process);
void trace_release(pid_t process);

/* probes.c */

uint64_t checked_call(enum checked_call call, uint64_t first, uint64_t second);
uint64_t number_read(const char *path);
void number_write(const char *path, uint64_t number);

/* snapshot.c: all that an operation could change or leak, as text. */

void snapshot_take(struct buffer *snapshot);
/* Waits for work in the background to end, and then takes one. */
void snapshot_settled(struct buffer *snapshot);
/* Waits until things are as in one of these, and returns which. */
size_t snapshot_await(const struct buffer *const *choices, size_t count, const char *after);

/* cells.c */

/* Returns once the cell has checked its data anew, or no longer runs. False for the second. */
bool cell_await_check(const char *name);
/* Reads what is new in the hypervisor's log. A cell that finds a wrong byte fails. */
void cells_must_not_have_failed(void);

/* The three ways to run: operations.c, faults.c and races.c. */

void soak(uint64_t seed, unsigned int operations);
/* With a `stride` above 1, these try only some of the moments. */
void inject_faults(const char *name, unsigned int stride);
void race_commands(unsigned int stride);
