/* SPDX-License-Identifier: GPL-2.0-only */
/* A path as a value, which a function can return. One that is too long is cut short. */
#ifndef TOOLS_PATH_H
#define TOOLS_PATH_H

#include <limits.h>

#include "util.h"

struct path {
	char text[PATH_MAX];
};

struct path path_format(const char *format, ...) PRINTF_LIKE(1, 2);
bool path_exists(const char *path);
/* The folder that holds `path`. */
void path_folder(const char *path, char folder[PATH_MAX]);

#endif
