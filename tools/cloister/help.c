// SPDX-License-Identifier: GPL-2.0-only
/* Prints --help from the tables of commands and options. */
#include <ctype.h>
#include <stdio.h>

#include "command.h"

#define SUMMARY_COLUMN 26

/* These return how many columns they filled. */

static int print_call(const struct command *command)
{
	int width = command->group ? printf("%s ", command->group) : 0;

	width += printf("%s", command->name);
	for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++)
		width += printf(" %s", command->operands[i]);
	return width;
}

static int print_option(const struct option_row *option)
{
	return printf("--%s%s%s", option->name, option->value ? " " : "",
		      option->value ? option->value : "");
}

static void print_summary(int width, const char *summary)
{
	printf("%*s%s\n", MAX(SUMMARY_COLUMN - width, 1), "", summary);
}

static void print_options(uint64_t options)
{
	puts("\nOptions:");
	for (size_t i = 0; i < OPTION_COUNT; i++) {
		if (!(options & BIT(i)))
			continue;
		fputs("  ", stdout);
		print_summary(print_option(&option_rows[i]), option_rows[i].help);
	}
}

void help_group(const char *group)
{
	printf("Usage: cloister %s%sCOMMAND [OPTIONS]\n\n", group ? group : "", group ? " " : "");
	if (!group)
		puts("Cuts this machine into cells, each with its own CPUs and memory.\n");
	puts("Commands:");
	for (const struct command *command = commands; command->name; command++) {
		if (group && !command_is_in(command, group))
			continue;
		fputs("  ", stdout);
		print_summary(print_call(command), command->summary);
	}
	print_options(COMMON_OPTIONS | (group ? 0 : BIT(OPTION_VERSION)));
	puts("\nEach command has its own --help. Exit status: 0 done, 1 refused or failed, 2 wrong usage.");
}

void help_command(const struct command *command)
{
	static const char *const endings[] = { [TAKES_NO_COMMAND] = "",
					       [TAKES_COMMAND] = " -- COMMAND...",
					       [MAY_TAKE_COMMAND] = " [-- COMMAND...]" };

	fputs("Usage: cloister ", stdout);
	print_call(command);
	printf(" [OPTIONS]%s\n\n%c%s.\n", endings[command->takes_command_line],
	       toupper(command->summary[0]), command->summary + 1);
	if (command->details)
		fputs(command->details, stdout);
	print_options(command->options | COMMON_OPTIONS);
}
