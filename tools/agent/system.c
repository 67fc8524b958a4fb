// SPDX-License-Identifier: GPL-2.0-only
/* The agent's own view of the system. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "agent.h"

#define COMMAND_LINE_ROOM (4 * KIB)

void complain(const char *format, ...)
{
	struct error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "cloister-agent: %s\n", line.text);
}

static int mount_nowhere(const char *type)
{
	int context = fsopen(type, FSOPEN_CLOEXEC), mount = -1;

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (mount < 0)
		complain("cannot mount %s: %m", type);
	if (context >= 0)
		close(context);
	return mount;
}

bool system_open(struct system *system)
{
	system->proc = mount_nowhere("proc");
	system->devices = mount_nowhere("devtmpfs");
	return system->proc >= 0 && system->devices >= 0;
}

size_t for_each_argument(const struct system *system, const char *start, void (*take)(char *rest))
{
	int file = openat(system->proc, "cmdline", O_RDONLY | O_CLOEXEC);
	char line[COMMAND_LINE_ROOM] = "", *rest = line;
	size_t count = 0;

	if (read(file, line, sizeof(line) - 1) < 0)
		complain("cannot read the kernel's command line: %m");
	close(file);
	for (char *word; (word = strsep(&rest, " \n"));) {
		if (strncmp(word, start, strlen(start)) != 0)
			continue;
		count++;
		if (take)
			take(word + strlen(start));
	}
	return count;
}

bool enter_current_root(const struct system *system)
{
	return !fchdir(system->proc) && !chroot("1/root") && !chdir("/");
}

int open_links(const struct system *system)
{
	return openat(system->devices, CLOISTER_LINK_FOLDER + strlen("/dev/"),
		      O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}
