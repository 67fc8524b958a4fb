// SPDX-License-Identifier: BSD-2-Clause
/* The command line, as words between white space. */
#include <cloister/inmate/config.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/x86.h>

enum {
	DECIMAL = 10,
	HEXADECIMAL = 16
};

const char *command_line(void)
{
	return cell.start_info->command_line ? physical(cell.start_info->command_line) : "";
}

static bool ends_word(char byte)
{
	return !byte || strchr(" \t\r\n", byte);
}

/* Returns what follows the last word that is `name` or starts with `name=`, or NULL. */
static const char *find_argument(const char *name)
{
	const char *line = command_line(), *found = NULL;
	size_t length = strlen(name);

	for (const char *word = line; *word; word++)
		if ((word == line || ends_word(word[-1])) && strncmp(word, name, length) == 0 &&
		    (word[length] == '=' || ends_word(word[length])))
			found = word + length;
	return found;
}

bool argument_given(const char *name)
{
	return find_argument(name);
}

uint64_t argument_number(const char *name, uint64_t fallback)
{
	const char *rest = find_argument(name);

	if (!rest)
		return fallback;
	if (rest[0] == '=' && rest[1] >= '0' && rest[1] <= '9') {
		/* A leading zero does not mean octal. */
		int base = rest[2] == 'x' || rest[2] == 'X' ? HEXADECIMAL : DECIMAL;
		char *end;
		uint64_t value = strtoul(rest + 1, &end, base);

		if (ends_word(*end) && value != UINT64_MAX)
			return value;
	}
	panic("the argument \"%s\" needs a number, as in %s=%lu", name, name, fallback);
}
