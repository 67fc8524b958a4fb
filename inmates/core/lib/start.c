// SPDX-License-Identifier: BSD-2-Clause
/* A program's beginning and end. */
#include <cloister/core/program.h>

#define MAX_ARGUMENTS 256

_Noreturn void program_entry(void);

const char *program_name(void)
{
	return (const char *)CORE_ARGUMENTS_ADDRESS;
}

const char *program_arguments(void)
{
	return program_name() + strlen(program_name()) + 1;
}

static int split(char *text, char **words)
{
	int count = 0;
	bool in_word = false;

	for (; *text; text++) {
		bool blank = *text == ' ' || *text == '\t';

		if (blank)
			*text = '\0';
		else if (!in_word && count == MAX_ARGUMENTS)
			panic("%s: more than %d arguments", program_name(), MAX_ARGUMENTS);
		else if (!in_word)
			words[count++] = text;
		in_word = !blank;
	}
	return count;
}

void program_entry(void)
{
	static char text[CORE_ARGUMENTS_SIZE], *words[1 + MAX_ARGUMENTS + 1];

	memcpy(text, program_arguments(), strlen(program_arguments()));
	words[0] = (char *)program_name();
	exit(main(1 + split(text, &words[1]), words));
}

static _Noreturn void tell_parent(enum core_parent_request request, int status)
{
	core_call(CAP_PARENT, &(struct core_message){ .words = { request, (unsigned int)status } });
	core_exit(CAP_KCB, status); /* init has no parent */
	__builtin_trap();
}

void exit(int status)
{
	tell_parent(CORE_PARENT_EXIT, status);
}

void stop_cell(int status)
{
	tell_parent(CORE_PARENT_STOP_CELL, status);
}

const char *core_error_text(enum core_error error)
{
#define CORE_ERROR_TEXT(id, text) text,
	static const char *const texts[] = { "no error", CORE_ERRORS(CORE_ERROR_TEXT) };

	return error < CORE_ERROR_COUNT ? texts[error] : "unknown error";
}

void core_give_up(enum core_error error, const char *what)
{
	panic("%s: %s: %s", *program_name() ? program_name() : "init", what,
	      core_error_text(error));
}
