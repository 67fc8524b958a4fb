// SPDX-License-Identifier: GPL-2.0-only
/* Runs dtc on a cell file: with no shell, and with bounds on its time, memory and output. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dtc.h"
#include "dtc_message.h"
#include "image.h"
#include "tree_cache.h"
#include "units.h"

#define DTC_SECONDS	  20
#define MAX_STATEMENTS	  10000 /* dtc compares each name with all its siblings */
#define DTC_MEMORY	  (256 * MIB)
#define MAX_MESSAGES_SIZE (64 * KIB)

#define UTF8_MARK	  "\xef\xbb\xbf"
#define UTF16_LITTLE_MARK "\xff\xfe"
#define UTF16_BIG_MARK	  "\xfe\xff"
#define TREE_MAGIC	  "\xd0\x0d\xfe\xed"

/* dtc accepts the version twice, so a file may leave it out. The second line restarts the count. */
#define PREAMBLE "/dts-v1/;\n# 1 \"" DTC_INPUT_NAME "\"\n"

/* Only the messages are a pipe, whose end tells us that dtc has finished. */
struct dtc_files {
	int source, tree, messages[2];
};

static bool starts_with(const struct buffer *buffer, const char *start)
{
	return !strncmp(buffer_string(buffer), start, strlen(start));
}

static bool files_open(struct dtc_files *files, const struct buffer *source, struct error *error)
{
	const struct iovec parts[] = { { PREAMBLE, strlen(PREAMBLE) },
				       { source->data, source->size } };

	files->source = memfd_create("source", MFD_CLOEXEC);
	files->tree = memfd_create("tree", MFD_CLOEXEC);
	if (files->source < 0 || files->tree < 0 || pipe2(files->messages, O_CLOEXEC) ||
	    pwritev(files->source, parts, ARRAY_SIZE(parts), 0) !=
		    (ssize_t)(strlen(PREAMBLE) + source->size))
		return fail(error, "cannot pass the file to dtc: %s", strerror(errno));
	return true;
}

static void close_once(int *file)
{
	if (*file >= 0)
		close(*file);
	*file = -1;
}

static void files_close(struct dtc_files *files)
{
	close_once(&files->source);
	close_once(&files->tree);
	close_once(&files->messages[0]);
	close_once(&files->messages[1]);
}

/* dtc runs in the file's folder, where it looks for includes. */
static bool spawn(const char *path, struct dtc_files *files, pid_t *child, struct error *error)
{
	/* dtc would refuse a property called "name" obscurely; we suggest "label" later. */
	static char *const arguments[] = {
		"dtc", "-q", "-Idts", "-Odtb", "-Eno-name_properties", "-Eno-name_is_string", NULL
	};
	const struct rlimit memory = { DTC_MEMORY, DTC_MEMORY };
	posix_spawn_file_actions_t actions;
	char folder[PATH_MAX];
	int failure;

	path_folder(path, folder);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, files->source, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files->tree, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files->messages[1], STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, folder);
	failure = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close_once(&files->messages[1]);
	if (failure)
		return fail(error, "cannot run dtc (%s); install the package device-tree-compiler",
			    strerror(failure));
	prlimit(*child, RLIMIT_AS, &memory, NULL);
	return true;
}

/* Returns false if the time ran out. */
static bool read_messages(int file, struct buffer *messages)
{
	int64_t deadline = now_ms() + (int64_t)DTC_SECONDS * MS_PER_SECOND;
	struct pollfd readable = { .fd = file, .events = POLLIN };

	do {
		int64_t left = deadline - now_ms();

		if (left <= 0 || !poll(&readable, 1, (int)left))
			return false;
	} while (buffer_read(messages, file) > 0 && messages->size < MAX_MESSAGES_SIZE);
	return true;
}

static bool finish(const char *path, const struct buffer *source, struct dtc_files *files,
		   pid_t child, struct error *error)
{
	struct buffer messages = { 0 };
	bool in_time = read_messages(files->messages[0], &messages);
	int status = 0;

	if (!in_time || messages.size >= MAX_MESSAGES_SIZE)
		kill(child, SIGKILL);
	waitpid(child, &status, 0);
	if (!in_time)
		error_set(error,
			  "%s: dtc did not finish in %d seconds; check what the file includes",
			  path, DTC_SECONDS);
	else if (status)
		dtc_explain(path, buffer_string(source), buffer_string(&messages), error);
	buffer_free(&messages);
	return in_time && !status;
}

static bool read_bounded(int file, struct buffer *contents, struct error *error)
{
	if (!buffer_read_all(contents, file, MAX_CELL_FILE_SIZE))
		return fail(error, "%s", strerror(errno));
	if (contents->size > MAX_CELL_FILE_SIZE)
		return fail(error, "this is too large for a cell file, whose limit is %s",
			    size_format(MAX_CELL_FILE_SIZE).text);
	return true;
}

static bool run(const char *path, const struct buffer *source, struct dtc_files *files,
		struct buffer *tree, struct error *error)
{
	pid_t child;

	if (!files_open(files, source, error) || !spawn(path, files, &child, error))
		return fail_in(error, path);
	if (!finish(path, source, files, child, error))
		return false;
	lseek(files->tree, 0, SEEK_SET);
	return read_bounded(files->tree, tree, error) || fail_in(error, path);
}

static bool check_is_text(const struct buffer *source, struct error *error)
{
	const char *text = buffer_string(source);

	if (starts_with(source, UTF16_LITTLE_MARK) || starts_with(source, UTF16_BIG_MARK))
		return fail(error, "the file is saved as UTF-16; save it as UTF-8");
	if (strlen(text) != source->size)
		return fail(
			error,
			"this is not a cell file, which is UTF-8 text (.dts) or a compiled device tree (.dtb)");
	if (!text[strspn(text, " \t\r\n")])
		return fail(error, "the file is empty");
	return true;
}

static bool check_length(const struct buffer *source, struct error *error)
{
	size_t count = 0;

	for (size_t i = 0; i < source->size; i++)
		count += source->data[i] == ';';
	return count <= MAX_STATEMENTS ||
	       fail(error, "the file has more than the limit of %d statements", MAX_STATEMENTS);
}

/* dtc counts only newlines, so a file with carriage returns alone would be one long comment. */
static void normalise(struct buffer *source)
{
	while (starts_with(source, UTF8_MARK))
		buffer_drop(source, strlen(UTF8_MARK));
	for (size_t i = 0; i < source->size; i++)
		if (source->data[i] == '\r' && source->data[i + 1] != '\n')
			source->data[i] = '\n';
}

static bool compile(const char *path, struct buffer *source, struct buffer *tree,
		    struct error *error)
{
	struct dtc_files files = { -1, -1, { -1, -1 } };
	bool done;

	normalise(source);
	if (!check_is_text(source, error) || !check_length(source, error))
		return fail_in(error, path);
	if (tree_cache_find(source, tree))
		return true;
	done = run(path, source, &files, tree, error);
	files_close(&files);
	if (done)
		tree_cache_keep(source, tree);
	return done;
}

static bool read_file(const char *path, struct buffer *contents, struct error *error)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	bool done;

	if (file < 0)
		return fail(error, "%s", strerror(errno));
	done = read_bounded(file, contents, error);
	close(file);
	return done;
}

bool dtc_load(const char *path, struct buffer *tree, struct error *error)
{
	struct buffer contents = { 0 };
	bool done = read_file(path, &contents, error) || fail_in(error, path);

	if (done && starts_with(&contents, TREE_MAGIC))
		buffer_append(tree, contents.data, contents.size);
	else if (done)
		done = compile(path, &contents, tree, error);
	buffer_free(&contents);
	return done;
}
