// SPDX-License-Identifier: GPL-2.0-only
/* Builds paths and takes them apart. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "path.h"

struct path path_format(const char *format, ...)
{
	struct path path;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	return path;
}

bool path_exists(const char *path)
{
	return !access(path, F_OK);
}

void path_folder(const char *path, char folder[PATH_MAX])
{
	const char *slash = strrchr(path, '/');

	if (slash)
		snprintf(folder, PATH_MAX, "%.*s", (int)MAX(slash - path, 1), path);
	else
		snprintf(folder, PATH_MAX, ".");
}
