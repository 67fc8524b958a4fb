// SPDX-License-Identifier: GPL-2.0-only
/* The command line. */
#include <fcntl.h>
#include <stdarg.h>

#include "soak.h"

#define CELL_FILES   "/usr/share/soak"
#define SERVED_DISK  "/tmp/soak-disk"
#define STATUS_USAGE 2

struct control control;

void give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("soak: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs("\n", stderr);
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void add_text(struct buffer *text, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	buffer_append_string(text, line);
}

static void prepare(void)
{
	int disk = open(SERVED_DISK, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	struct error error;

	setlinebuf(stdout);
	if (disk < 0 || ftruncate(disk, MIB) || close(disk) || chdir(CELL_FILES))
		give_up("cannot prepare the cells' files: %m");
	if (!control_open(&control, CONTROL_LOOK, &error))
		give_up("%s", error.text);
	cells_must_not_have_failed();
}

int main(int count, char **words)
{
	struct buffer snapshot = { 0 };

	prepare();
	if (count == 4 && !strcmp(words[1], "operations")) {
		soak(strtoull(words[2], NULL, 0), strtoul(words[3], NULL, 0));
	} else if (count == 4 && !strcmp(words[1], "faults")) {
		inject_faults(words[2], strtoul(words[3], NULL, 0));
	} else if (count == 3 && !strcmp(words[1], "races")) {
		race_commands(strtoul(words[2], NULL, 0));
	} else if (count == 2 && !strcmp(words[1], "snapshot")) {
		snapshot_settled(&snapshot);
		fputs(buffer_string(&snapshot), stdout);
	} else {
		fputs("Usage: soak operations SEED COUNT | faults SCENARIO STRIDE | races STRIDE | snapshot\n",
		      stderr);
		return STATUS_USAGE;
	}
	return EXIT_SUCCESS;
}
