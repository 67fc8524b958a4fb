// SPDX-License-Identifier: GPL-2.0-only
/*
 * A fixed number of files, each with a text, its terminator and its tree. Only the whole text makes
 * a hit, so a cache that is missing, full or out of date costs nothing but time.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>
#include <cloister/control.h>

#include "tree_cache.h"

#define FOLDER	       "/run/cloister-trees"
#define SLOTS	       256
#define MAX_ENTRY_SIZE 0x10000

static void slot_path(const struct buffer *source, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, FOLDER "/%lu",
		 crc32(0, (const Bytef *)source->data, source->size) % SLOTS);
}

bool tree_cache_find(const struct buffer *source, struct buffer *tree)
{
	size_t text_size = source->size + 1;
	struct buffer entry = { 0 };
	char path[PATH_MAX];
	bool found;
	int file;

	slot_path(source, path);
	file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return false;
	found = buffer_read_all(&entry, file, MAX_ENTRY_SIZE) && entry.size > text_size &&
		!memcmp(entry.data, source->data, text_size);
	if (found)
		buffer_append(tree, entry.data + text_size, entry.size - text_size);
	buffer_free(&entry);
	close(file);
	return found;
}

void tree_cache_keep(const struct buffer *source, const struct buffer *tree)
{
	const struct iovec parts[] = { { source->data, source->size + 1 },
				       { tree->data, tree->size } };
	size_t size = parts[0].iov_len + parts[1].iov_len;
	char draft[] = FOLDER "/new-XXXXXX", path[PATH_MAX];
	int file;

	/* With these, the tree depends on other files too. */
	if (strstr(source->data, "/include/") || strstr(source->data, "/incbin/") ||
	    size > MAX_ENTRY_SIZE || access(CLOISTER_DEVICE, W_OK))
		return;
	mkdir(FOLDER, S_IRWXU);
	file = mkostemp(draft, O_CLOEXEC);
	if (file < 0)
		return;
	slot_path(source, path);
	if (writev(file, parts, 2) != (ssize_t)size || rename(draft, path))
		unlink(draft);
	close(file);
}
