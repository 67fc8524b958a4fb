/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands, and what one call of the program asks for. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "cell.h"

enum status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_TIMED_OUT = 124,
	STATUS_NOT_EXECUTABLE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128, /* plus the signal */
};

enum option_id {
	OPTION_ATTACH,
	OPTION_FOLLOW,
	OPTION_INITRD,
	OPTION_ARGUMENTS,
	OPTION_FOR,
	OPTION_TIMEOUT,
	OPTION_GRACE,
	OPTION_CPU_COUNT,
	OPTION_MEMORY,
	OPTION_FROM,
	OPTION_NODE,
	OPTION_CPU,
	OPTION_ON,
	OPTION_REPORT,
	OPTION_DETECT,
	OPTION_PERMANENT,
	OPTION_LOADER,
	OPTION_REFRESH,
	OPTION_CONFIRM,
	OPTION_DRIVER,
	OPTION_RELEASE,
	OPTION_ONCE,
	OPTION_INTERVAL,
	OPTION_PROMETHEUS,
	OPTION_COSTS,
	OPTION_NAME,
	OPTION_SIZE,
	OPTION_GROUP,
	OPTION_JSON,
	OPTION_TIMING,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT
};

#define COMMON_OPTIONS (BIT(OPTION_JSON) | BIT(OPTION_TIMING) | BIT(OPTION_HELP))
#define MAX_OPERANDS   2

struct option_row {
	const char *name;
	const char *value; /* what help calls it; NULL if there is none */
	const char *help;
};

struct invocation {
	const char *operands[MAX_OPERANDS]; /* NULL if not given */
	const char *options[OPTION_COUNT];  /* NULL if not given, and "" for one without a value */
	char **command_line;		    /* what follows "--", for a command that takes it */
	bool status_is_anothers;	    /* that command's, so there is nothing to explain */
	struct control control;
	struct error error; /* printed unless the status is STATUS_DONE */
};

struct command {
	const char *group; /* NULL for a command of one word */
	const char *name;
	enum status (*run)(struct invocation *call);
	const char *operands[MAX_OPERANDS]; /* an optional one is in brackets */
	uint64_t options;		    /* a bit for each, besides COMMON_OPTIONS */
	bool is_default;		    /* the group's name alone means this command */
	enum {
		TAKES_NO_COMMAND,
		TAKES_COMMAND,
		MAY_TAKE_COMMAND
	} takes_command_line;
	const char *summary, *details;
};

extern const struct option_row option_rows[OPTION_COUNT];
extern const struct command commands[]; /* ends with a row that has no name */

static inline enum status status_of(bool done)
{
	return done ? STATUS_DONE : STATUS_FAILED;
}

/* Opens the device, which stays open until the program ends. */
static inline bool call_open(struct invocation *call, enum control_access access)
{
	return control_open(&call->control, access, &call->error);
}

bool command_is_in(const struct command *command, const char *group);
enum status refuse_option_value(struct invocation *call, enum option_id option);
void help_group(const char *group); /* NULL for all */
void help_command(const struct command *command);

enum status command_info(struct invocation *call);
enum status command_install(struct invocation *call);
enum status command_uninstall(struct invocation *call);
enum status command_log(struct invocation *call);
enum status command_pool_show(struct invocation *call);
enum status command_pool_set(struct invocation *call);
enum status command_device_list(struct invocation *call);
enum status command_cell_check(struct invocation *call);
enum status command_cell_create(struct invocation *call);
enum status command_cell_rules(struct invocation *call);
enum status command_cell_load(struct invocation *call);
enum status command_cell_start(struct invocation *call);
enum status command_cell_stop(struct invocation *call);
enum status command_cell_restart(struct invocation *call);
enum status command_cell_destroy(struct invocation *call);
enum status command_cell_run(struct invocation *call);
enum status command_cell_list(struct invocation *call);
enum status command_cell_show(struct invocation *call);
enum status command_cell_stats(struct invocation *call);
enum status command_cell_console(struct invocation *call);
enum status command_cell_wait(struct invocation *call);
enum status command_cell_resize(struct invocation *call);
enum status command_cell_exec(struct invocation *call);
enum status command_cell_dump(struct invocation *call);
enum status command_cell_gdb(struct invocation *call);
enum status command_cell_profile(struct invocation *call);
enum status command_costs(struct invocation *call);
enum status command_crash_list(struct invocation *call);
enum status command_crash_show(struct invocation *call);
enum status command_crash_clear(struct invocation *call);
enum status command_initramfs(struct invocation *call);
enum status command_top(struct invocation *call);
enum status command_kernel_check(struct invocation *call);
enum status command_kernel_swap(struct invocation *call);
enum status command_node_list(struct invocation *call);
enum status command_node_move(struct invocation *call);
enum status command_node_park(struct invocation *call);
enum status command_node_unpark(struct invocation *call);
enum status command_link_add(struct invocation *call);
enum status command_link_remove(struct invocation *call);
enum status command_link_list(struct invocation *call);

struct report;

/* `functions` is struct cell's, or NULL for a cell that is only a file. */
void report_devices(struct report *report, const struct config *config,
		    const uint32_t functions[CLOISTER_PCI_SLOTS]);
/* These two need the device open. The second gives text that is safe to show. */
bool report_machine(struct invocation *call, struct report *report);
bool read_log(struct invocation *call, struct buffer *text, uint64_t *lost);
void print_bug_report(struct invocation *call);
void report_link_nodes(struct report *report, const struct link_config *links);
void report_links(struct report *report, const struct cell *cell);
/* Prints what `cell show` does. */
bool show_cell(struct invocation *call, const char *name);
/* Returns when the cell has ended or the time is up, and says if it has to be forced. */
void ask_to_stop(struct control *control, const char *name, int64_t milliseconds);
/* Joins this terminal to a cell's console. */
bool attach(struct control *control, const char *name, struct error *error);

#endif
