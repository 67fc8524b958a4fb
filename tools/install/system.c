// SPDX-License-Identifier: GPL-2.0-only
/* Reads and replaces whole files, and runs other programs, with no shell. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

#define FILE_MODE 0644

bool file_load(const char *path, struct buffer *contents)
{
	int file = open(path, O_RDONLY | O_CLOEXEC), failure = 0;

	buffer_free(contents);
	if (file < 0)
		return false;
	if (!buffer_read_all(contents, file, MAX_SYSTEM_FILE_SIZE))
		failure = errno;
	else if (contents->size > MAX_SYSTEM_FILE_SIZE)
		failure = EFBIG;
	close(file);
	if (failure)
		buffer_free(contents);
	errno = failure;
	return !failure;
}

struct path file_line(const char *path)
{
	struct buffer contents = { 0 };
	struct path line;

	file_load(path, &contents);
	line = path_format("%.*s", (int)strcspn(buffer_string(&contents), "\n"),
			   buffer_string(&contents));
	buffer_free(&contents);
	return line;
}

bool file_holds(const char *path, const struct buffer *contents)
{
	struct buffer old = { 0 };
	bool same = file_load(path, &old) && old.size == contents->size &&
		    !memcmp(buffer_string(&old), buffer_string(contents), old.size);

	buffer_free(&old);
	return same;
}

static bool write_all(int file, const struct buffer *contents)
{
	ssize_t written = 0;

	for (size_t at = 0; at < contents->size && written >= 0; at += written)
		written = write(file, contents->data + at, contents->size - at);
	return written >= 0;
}

bool file_replace(const char *path, const struct buffer *contents, struct error *error)
{
	struct path draft = path_format("%s.new", path);
	bool done;
	int file;

	if (file_holds(path, contents))
		return true;
	file = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
	done = file >= 0 && write_all(file, contents) && !fsync(file) &&
	       !rename(draft.text, path) && !syncfs(file);
	if (!done) {
		error_set(error, "cannot write %s: %s", path, strerror(errno));
		unlink(draft.text);
	}
	if (file >= 0)
		close(file);
	return done;
}

bool file_remove(const char *path, struct error *error)
{
	unlink(path_format("%s.new", path).text);
	if (path_exists(path) && unlink(path))
		return fail(error, "cannot remove %s: %s", path, strerror(errno));
	return true;
}

static void explain_exit(const char *program, int messages, struct error *error)
{
	error_set(error, "%s failed: %s", program,
		  file_line(path_format("/proc/self/fd/%d", messages).text).text);
}

bool program_run(const char *package, const char *const arguments[], struct error *error)
{
	int messages = memfd_create("messages", MFD_CLOEXEC), failure, status = -1;
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (messages < 0)
		return fail(error, "cannot run %s: %s", arguments[0], strerror(errno));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
	failure = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments,
			       environ);
	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		error_set(error, "cannot run %s (%s); install the package %s", arguments[0],
			  strerror(failure), package);
	else if (waitpid(child, &status, 0) < 0 || status)
		explain_exit(arguments[0], messages, error);
	close(messages);
	return !status;
}
