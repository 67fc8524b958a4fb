/* SPDX-License-Identifier: GPL-2.0-only */
/* The files and programs of the machine that Cloister is installed on. */
#ifndef TOOLS_SYSTEM_H
#define TOOLS_SYSTEM_H

#include "buffer.h"
#include "error.h"
#include "path.h"

#define MAX_SYSTEM_FILE_SIZE (64 * MIB)

/* Replaces `contents`, which is empty on failure. Sets errno. */
bool file_load(const char *path, struct buffer *contents);
/* The start of a file's first line, or "". */
struct path file_line(const char *path);
bool file_holds(const char *path, const struct buffer *contents);
/* After a power cut the file is the old one or the new one, as far as its file system allows. */
bool file_replace(const char *path, const struct buffer *contents, struct error *error);
/* One that is not there is no failure. */
bool file_remove(const char *path, struct error *error);

/* Runs a program of Debian's `package`. What it prints is shown only if it fails. */
bool program_run(const char *package, const char *const arguments[], struct error *error);
#define RUN(package, error, ...) \
	program_run(package, (const char *const[]){ __VA_ARGS__, NULL }, error)

#endif
