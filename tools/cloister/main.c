// SPDX-License-Identifier: GPL-2.0-only
/* The cloister command: finds the command that the words name, checks its usage and runs it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "output.h"
#include "text.h"
#include "timing.h"

#define FIRST_OPTION_CODE 256 /* above every character */
#define OPERAND_CODE	  1
#define MAX_WORDS	  (2 + MAX_OPERANDS + 1) /* a command, its operands, and one too many */

/* The command line apart from its options. */
struct words {
	const char *list[MAX_WORDS + 1];
	size_t count, used;
	size_t count_before_dashes;
	const char *group;
	const struct command *command;
	struct error bad_option; /* empty if all are known */
};

bool command_is_in(const struct command *command, const char *group)
{
	return group && command->group ? !strcmp(command->group, group) : group == command->group;
}

enum status refuse_option_value(struct invocation *call, enum option_id option)
{
	struct error cause = call->error;

	error_set(&call->error, "--%s: %s", option_rows[option].name, cause.text);
	return STATUS_USAGE;
}

static void add_word(struct words *words, const char *word)
{
	if (words->count < MAX_WORDS)
		words->list[words->count++] = word;
}

static void note_bad_option(struct words *words, int code, const char *argument)
{
	if (*words->bad_option.text)
		return;
	if (code == ':')
		error_set(&words->bad_option, "%s needs a value", argument);
	else if (optopt >= FIRST_OPTION_CODE)
		error_set(&words->bad_option, "--%s takes no value",
			  option_rows[optopt - FIRST_OPTION_CODE].name);
	else
		error_set(&words->bad_option, "unknown option \"%s\"", argument);
}

/* Options may stand anywhere among the words. */
static void split(int argc, char **argv, struct words *words, struct invocation *call)
{
	struct option options[OPTION_COUNT + 1] = { 0 };
	int code;

	for (int i = 0; i < OPTION_COUNT; i++)
		options[i] =
			(struct option){ option_rows[i].name,
					 option_rows[i].value ? required_argument : no_argument,
					 NULL, FIRST_OPTION_CODE + i };
	for (int at = optind; (code = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
	     at = optind) {
		if (code == OPERAND_CODE)
			add_word(words, optarg);
		else if (code == 'h')
			call->options[OPTION_HELP] = "";
		else if (code >= FIRST_OPTION_CODE)
			call->options[code - FIRST_OPTION_CODE] = optarg ? optarg : "";
		else
			note_bad_option(words, code, argv[at]);
	}
	words->count_before_dashes = words->count;
	call->command_line = argv + optind;
	while (optind < argc)
		add_word(words, argv[optind++]);
}

static bool take_word(struct words *words, const char *word)
{
	const char *next = words->list[words->used];

	if (!word || !next || strcmp(next, word) != 0)
		return false;
	words->used++;
	return true;
}

static void find_command(struct words *words, struct invocation *call)
{
	if (take_word(words, "help"))
		call->options[OPTION_HELP] = "";
	for (const struct command *command = commands; command->name && !words->group; command++)
		if (take_word(words, command->group))
			words->group = command->group;
	for (const struct command *command = commands; command->name && !words->command;
	     command++) {
		bool implied = command->is_default && !words->list[words->used] &&
			       !call->options[OPTION_HELP];

		if (command_is_in(command, words->group) &&
		    (implied || take_word(words, command->name)))
			words->command = command;
	}
}

static bool refuse_unknown_command(const struct words *words, struct error *error)
{
	struct suggestion suggestion = { .word = words->list[words->used] };

	if (!suggestion.word)
		return fail(error, "a command is missing");
	for (const struct command *command = commands; command->name; command++) {
		if (command_is_in(command, words->group))
			suggestion_offer(&suggestion, command->name);
		else if (!words->group && !strcmp(command->name, suggestion.word))
			return fail(error, "unknown command \"%s\" (did you mean \"%s %s\"?)",
				    suggestion.word, command->group, command->name);
		else if (!words->group)
			suggestion_offer(&suggestion, command->group);
	}
	if (suggestion.best)
		return fail(error, "unknown command \"%s\" (did you mean \"%s\"?)", suggestion.word,
			    suggestion.best);
	return fail(error, "unknown command \"%s\"", suggestion.word);
}

static bool check_usage(struct words *words, struct invocation *call)
{
	const struct command *command = words->command;

	if (*words->bad_option.text)
		return fail(&call->error, "%s", words->bad_option.text);
	if (!command)
		return refuse_unknown_command(words, &call->error);
	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (call->options[i] && !((command->options | COMMON_OPTIONS) & BIT(i)))
			return fail(&call->error, "this command has no option --%s",
				    option_rows[i].name);
	for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++) {
		if (words->list[words->used])
			call->operands[i] = words->list[words->used++];
		else if (command->operands[i][0] != '[')
			return fail(&call->error, "%s is missing", command->operands[i]);
	}
	if (command->takes_command_line == TAKES_COMMAND ||
	    (command->takes_command_line && *call->command_line))
		return (words->used == words->count_before_dashes && *call->command_line) ||
		       fail(&call->error, "the name goes before \"--\", and a command after it");
	if (words->list[words->used])
		return fail(&call->error, "unexpected argument \"%s\"", words->list[words->used]);
	return true;
}

/* "cloister cell run", or as much of it as was understood. */
static void name_command(const struct words *words, struct buffer *name)
{
	const char *parts[] = { words->group, words->command ? words->command->name : NULL };

	buffer_append_string(name, "cloister");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i])
			continue;
		buffer_append_string(name, " ");
		buffer_append_string(name, parts[i]);
	}
}

static enum status run(struct words *words, struct invocation *call)
{
	const struct command *command = words->command;

	if (call->options[OPTION_VERSION]) {
		puts("cloister " VERSION);
		return STATUS_DONE;
	}
	if (call->options[OPTION_HELP] && (command || !words->list[words->used])) {
		if (command)
			help_command(command);
		else
			help_group(words->group);
		return STATUS_DONE;
	}
	if (!check_usage(words, call) || !command)
		return STATUS_USAGE;
	return command->run(call);
}

static void report_usage(const struct words *words, const struct error *error)
{
	struct buffer name = { 0 };

	name_command(words, &name);
	notice("%s; see \"%s --help\"", error->text, name.data);
	buffer_free(&name);
}

int main(int argc, char **argv)
{
	struct invocation call = { .control.device = -1 };
	struct words words = { 0 };
	enum status status;

	split(argc, argv, &words, &call);
	find_command(&words, &call);
	if (call.options[OPTION_TIMING])
		timing_start();
	status = run(&words, &call);
	control_close(&call.control);
	if (status == STATUS_DONE && !TIMED(TIMING_FLUSH, output_flush(&call.error)))
		status = STATUS_FAILED;
	if (status == STATUS_USAGE && !call.status_is_anothers)
		report_usage(&words, &call.error);
	else if (status != STATUS_DONE && !call.status_is_anothers)
		notice("%s", call.error.text);
	if (call.options[OPTION_TIMING] && status != STATUS_USAGE)
		output_timing(call.options[OPTION_JSON]);
	return status;
}
