// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two files of pieces, each piece a header and its text. When the newer file is full it replaces
 * the older. Keeping is best effort: if /run is full, the console has only its ring.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "kept_console.h"
#include "path.h"

#define NEWER	      "console"
#define OLDER	      "console.old"
#define PIECE_VERSION 1

struct piece {
	uint32_t version, size;
	uint64_t position;
};

void kept_console_add(const char *folder, uint64_t position, const struct buffer *bytes)
{
	struct piece piece = { PIECE_VERSION, bytes->size, position };
	const struct iovec parts[] = { { &piece, sizeof(piece) }, { bytes->data, bytes->size } };
	const ssize_t size = sizeof(piece) + bytes->size;
	struct path newer = path_format("%s%s", folder, NEWER);
	struct stat status;
	int file;

	if (!stat(newer.text, &status) && status.st_size + size > (off_t)KEPT_FILE_SIZE &&
	    rename(newer.text, path_format("%s%s", folder, OLDER).text))
		return;
	file = open(newer.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file < 0)
		return;
	if (writev(file, parts, ARRAY_SIZE(parts)) != size)
		kept_console_resume(folder);
	close(file);
}

static void load(const char *folder, const char *name, struct buffer *contents)
{
	int file = open(path_format("%s%s", folder, name).text, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return;
	buffer_read_all(contents, file, KEPT_FILE_SIZE);
	close(file);
}

/* Returns the text of the piece at `offset` and steps over it, or NULL unless it is whole. */
static const char *next_piece(const struct buffer *contents, size_t *offset, struct piece *piece)
{
	size_t left = contents->size - *offset;

	if (left < sizeof(*piece))
		return NULL;
	memcpy(piece, contents->data + *offset, sizeof(*piece));
	if (piece->version != PIECE_VERSION || piece->size > left - sizeof(*piece))
		return NULL;
	*offset += sizeof(*piece) + piece->size;
	return contents->data + *offset - piece->size;
}

uint64_t kept_console_resume(const char *folder)
{
	struct buffer contents = { 0 };
	struct piece piece;
	size_t offset = 0;
	uint64_t end = 0;

	load(folder, NEWER, &contents);
	while (next_piece(&contents, &offset, &piece))
		end = piece.position + piece.size;
	if (offset < contents.size &&
	    truncate(path_format("%s%s", folder, NEWER).text, (off_t)offset))
		unlink(path_format("%s%s", folder, NEWER).text);
	buffer_free(&contents);
	return end;
}

void kept_console_read(const char *folder, uint64_t start, uint64_t end, struct buffer *bytes)
{
	struct buffer files[2] = { 0 };

	/* In this order, a file that grows old meanwhile is read twice and not missed. */
	load(folder, NEWER, &files[1]);
	load(folder, OLDER, &files[0]);
	for (struct buffer *contents = files; contents < files + ARRAY_SIZE(files); contents++) {
		struct piece piece;
		size_t offset = 0;

		for (const char *text; (text = next_piece(contents, &offset, &piece));) {
			uint64_t from = MAX(start, piece.position);
			uint64_t to = MIN(end, piece.position + piece.size);

			if (from >= to)
				continue;
			buffer_append(bytes, text + (from - piece.position), to - from);
			start = to;
		}
		buffer_free(contents);
	}
}
