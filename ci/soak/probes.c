// SPDX-License-Identifier: GPL-2.0-only
/* The files of the test modules. */
#include <fcntl.h>

#include "soak.h"

#define CALL_FILE "/sys/module/call_probe/parameters/call"

static void text_write(const char *path, const char *text)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);

	if (file < 0 || write(file, text, strlen(text)) < 0)
		give_up("cannot write %s: %m", path);
	close(file);
}

static void text_read(const char *path, char text[LINE_SIZE])
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? -1 : read(file, text, LINE_SIZE - 1);

	if (size < 0)
		give_up("cannot read %s: %m", path);
	text[size] = '\0';
	close(file);
}

uint64_t number_read(const char *path)
{
	char text[LINE_SIZE];

	text_read(path, text);
	return strtoull(text, NULL, DECIMAL);
}

void number_write(const char *path, uint64_t number)
{
	char text[LINE_SIZE];

	snprintf(text, sizeof(text), "%lu", number);
	text_write(path, text);
}

uint64_t checked_call(enum checked_call call, uint64_t first, uint64_t second)
{
	char text[LINE_SIZE], *value;

	snprintf(text, sizeof(text), "%u %lu %lu 0", call, first, second);
	text_write(CALL_FILE, text);
	text_read(CALL_FILE, text);
	if (strtoul(text, &value, DECIMAL))
		give_up("call %#x was refused; is this the checked hypervisor?", call);
	return strtoull(value, NULL, DECIMAL);
}
