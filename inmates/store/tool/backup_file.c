// SPDX-License-Identifier: GPL-2.0-only
/* Backup files: a header, the store's records as one stream, and a CRC-32 of both. */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "tool/tool.h"

#define MAGIC	  "cloister backup\n"
#define PART_SIZE (256 * KIB)

struct header {
	char magic[sizeof(MAGIC) - 1];
	uint32_t version; /* of the records */
};

struct output {
	const char *path;
	FILE *file;
	uint32_t checksum;
};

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

/* The file gets its name only when it is whole, so an older backup of that name is never hurt. */
static struct output create_output(const char *path)
{
	struct stat existing;
	int fd;

	if (!stat(path, &existing) && !S_ISREG(existing.st_mode))
		errx(EXIT_FAILURE, "%s is not a regular file", path);
	if (asprintf(&unfinished, "%s.XXXXXX", path) < 0 || (fd = mkstemp(unfinished)) < 0)
		err(EXIT_FAILURE, "cannot create %s", path);
	atexit(remove_unfinished);
	signal(SIGINT, interrupted);
	signal(SIGTERM, interrupted);
	return (struct output){ .path = path, .file = fdopen(fd, "w") };
}

static void put(struct output *output, const void *data, size_t length)
{
	output->checksum = crc32_z(output->checksum, data, length);
	if (!output->file || fwrite(data, 1, length, output->file) != length)
		err(EXIT_FAILURE, "cannot write %s", output->path);
}

static void finish_output(struct output *output)
{
	int folder = open(dirname(strdupa(output->path)), O_RDONLY | O_DIRECTORY);

	put(output, &(uint32_t){ output->checksum }, sizeof(output->checksum));
	if (fflush(output->file) || fsync(fileno(output->file)) || fclose(output->file) ||
	    rename(unfinished, output->path) || fsync(folder))
		err(EXIT_FAILURE, "cannot write %s", output->path);
	close(folder);
}

int take_backup(const struct server *store, const char *path)
{
	struct output output = create_output(path);
	redisReply *reply = server_call(store, "BACKUP TAKE");
	size_t length;

	server_expect(store, reply, REDIS_REPLY_INTEGER);
	put(&output, &(struct header){ MAGIC, reply->integer }, sizeof(struct header));
	freeReplyObject(reply);
	do {
		reply = server_call(store, "BACKUP READ");
		server_expect(store, reply, REDIS_REPLY_STRING);
		length = reply->len;
		put(&output, reply->str, length);
		freeReplyObject(reply);
	} while (length);
	finish_output(&output);
	return EXIT_SUCCESS;
}

/* Returns its records. */
static struct bytes open_backup(const char *path, struct header *header)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat status;
	uint32_t checksum;
	struct bytes file;

	if (fd < 0 || fstat(fd, &status))
		err(EXIT_FAILURE, "cannot read %s", path);
	if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof(*header) + sizeof(checksum))
		errx(EXIT_FAILURE, "%s is not a backup of the store", path);
	file = bytes_at(mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
			status.st_size - sizeof(checksum));
	if (file.data == MAP_FAILED)
		err(EXIT_FAILURE, "cannot read %s", path);
	close(fd);
	memcpy(header, file.data, sizeof(*header));
	memcpy(&checksum, file.data + file.length, sizeof(checksum));
	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		errx(EXIT_FAILURE, "%s is not a backup of the store", path);
	if (checksum != crc32_z(0, (const Bytef *)file.data, file.length))
		errx(EXIT_FAILURE, "%s is damaged or cut short", path);
	return bytes_after(file, sizeof(*header));
}

int restore_backup(const struct server *store, const char *path)
{
	struct header header;
	struct bytes records = open_backup(path, &header);
	redisReply *reply;

	freeReplyObject(server_call(store, "BACKUP RESTORE %u", header.version));
	while (records.length) {
		size_t length = MIN(records.length, PART_SIZE);

		freeReplyObject(server_call(store, "BACKUP WRITE %b", records.data, length));
		records = bytes_after(records, length);
	}
	reply = server_call(store, "BACKUP COMMIT");
	printf("restored %lld keys\n", reply->integer);
	freeReplyObject(reply);
	return EXIT_SUCCESS;
}
