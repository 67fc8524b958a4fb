// SPDX-License-Identifier: GPL-2.0-only
/* Writes such a file under another name, and maps one to read it. */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "tool/file.h"

static char *unfinished;

static void remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished);
}

static void interrupted(int number)
{
	remove_unfinished(); /* NOLINT(bugprone-signal-handler): it only unlinks */
	signal(number, SIG_DFL);
	raise(number);
}

void on_interruption(void (*handler)(int number))
{
	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	if (signal(SIGHUP, handler) == SIG_IGN) /* by nohup */
		signal(SIGHUP, SIG_IGN);
}

struct output file_create(const char *path, const char *magic)
{
	struct output output = { .path = path };
	struct stat existing;
	int fd;

	if (!stat(path, &existing) && !S_ISREG(existing.st_mode))
		errx(EXIT_FAILURE, "%s is not a regular file", path);
	if (asprintf(&unfinished, "%s.XXXXXX", path) < 0 || (fd = mkstemp(unfinished)) < 0)
		err(EXIT_FAILURE, "cannot create %s", path);
	atexit(remove_unfinished);
	on_interruption(interrupted);
	output.file = fdopen(fd, "w");
	file_put(&output, magic, FILE_MAGIC_SIZE);
	return output;
}

void file_put(struct output *output, const void *data, size_t length)
{
	output->checksum = crc32_z(output->checksum, data, length);
	if (!output->file || fwrite(data, 1, length, output->file) != length)
		err(EXIT_FAILURE, "cannot write %s", output->path);
}

void file_finish(struct output *output)
{
	int folder = open(dirname(strdupa(output->path)), O_RDONLY | O_DIRECTORY);

	file_put(output, &(uint32_t){ output->checksum }, sizeof(output->checksum));
	if (fflush(output->file) || fsync(fileno(output->file)) || fclose(output->file) ||
	    rename(unfinished, output->path) || fsync(folder))
		err(EXIT_FAILURE, "cannot write %s", output->path);
	close(folder);
}

struct bytes file_open(const char *path, const char *magic, size_t least, const char *kind)
{
	const size_t frame = FILE_MAGIC_SIZE + sizeof(uint32_t);
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat status;
	const char *file;

	if (fd < 0 || fstat(fd, &status))
		err(EXIT_FAILURE, "cannot read %s", path);
	if (!S_ISREG(status.st_mode) || status.st_size < FILE_MAGIC_SIZE)
		errx(EXIT_FAILURE, "%s is not a %s of the store", path, kind);
	file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file == MAP_FAILED)
		err(EXIT_FAILURE, "cannot read %s", path);
	close(fd);
	if (memcmp(file, magic, FILE_MAGIC_SIZE) != 0)
		errx(EXIT_FAILURE, "%s is not a %s of the store", path, kind);
	if ((size_t)status.st_size < frame + least)
		errx(EXIT_FAILURE, "%s is damaged or cut short", path);
	return bytes_at(file + FILE_MAGIC_SIZE, status.st_size - frame);
}

void file_check(const char *path, struct bytes contents)
{
	const Bytef *file = (const Bytef *)contents.data - FILE_MAGIC_SIZE;
	uint32_t checksum;

	memcpy(&checksum, contents.data + contents.length, sizeof(checksum));
	if (checksum != crc32_z(0, file, FILE_MAGIC_SIZE + contents.length))
		errx(EXIT_FAILURE, "%s is damaged or cut short", path);
}
