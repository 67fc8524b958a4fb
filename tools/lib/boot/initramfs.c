// SPDX-License-Identifier: GPL-2.0-only
/* Our archive's last member is a mark, which therefore lies at a fixed distance from the end. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cpio.h"
#include "initramfs.h"

#define MARK_IN_INITRAMFS FOLDER_IN_INITRAMFS "/mark"
#define MARK_TEXT	  "Cloister's agent, 1"
#define TRAILER_SIZE	  124
#define FOLDER_MODE	  (S_IFDIR | S_IRWXU)
#define FILE_MODE	  (S_IFREG | S_IRWXU)

struct mark {
	char text[sizeof(MARK_TEXT)];
	uint32_t input_size;
};

struct tail {
	struct mark mark;
	char trailer[TRAILER_SIZE];
};

static bool is_marked(const struct tail *tail)
{
	return !memcmp(tail->mark.text, MARK_TEXT, sizeof(MARK_TEXT));
}

static size_t size_without_ours(const struct image *input)
{
	struct tail tail;

	if (input->size < sizeof(tail))
		return input->size;
	memcpy(&tail, input->bytes + input->size - sizeof(tail), sizeof(tail));
	return is_marked(&tail) ? MIN(tail.mark.input_size, input->size) : input->size;
}

static void add_member(struct buffer *output, const char *path, uint32_t mode, const void *bytes,
		       size_t size)
{
	cpio_append(output, path + strlen("/"), &(struct stat){ .st_mode = mode }, bytes, size);
}

void initramfs_add(const struct image *input, const struct image *agent, const struct image *driver,
		   struct buffer *output)
{
	const struct mark mark = { MARK_TEXT, size_without_ours(input) };
	static const char zeroes[2 * sizeof(uint32_t)];

	buffer_append(output, input->bytes, mark.input_size);
	/* An archive begins on a word. LZ4's stream has no end of its own, but a word of zeroes. */
	buffer_append(output, zeroes, sizeof(zeroes) - output->size % sizeof(uint32_t));
	add_member(output, FOLDER_IN_INITRAMFS, FOLDER_MODE, "", 0);
	add_member(output, AGENT_IN_INITRAMFS, FILE_MODE, agent->bytes, agent->size);
	add_member(output, DRIVER_IN_INITRAMFS, FILE_MODE, driver->bytes, driver->size);
	add_member(output, MARK_IN_INITRAMFS, FILE_MODE, &mark, sizeof(mark));
	cpio_end(output);
}

bool initramfs_has_agent(const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct tail tail;
	bool has = file >= 0 && lseek(file, -(off_t)sizeof(tail), SEEK_END) >= 0 &&
		   read(file, &tail, sizeof(tail)) == sizeof(tail) && is_marked(&tail);

	if (file >= 0)
		close(file);
	return has;
}
