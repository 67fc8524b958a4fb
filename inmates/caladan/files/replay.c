// SPDX-License-Identifier: BSD-2-Clause
/*
 * Builds the index from the log. A file's bytes may come before its name, and a file before its
 * folder, so the tree is put together at the end. Root reads what a cell wrote: all is checked.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "internal.h"

#define TOP_MODE (S_IFDIR | 0755)

static bool is_valid(const struct change *change, size_t size)
{
	bool is_top = change->file == TOP_FOLDER;

	if (change->file >= CALADAN_MAX_FILES || change->size > CALADAN_MAX_FILE_SIZE)
		return false;
	if (change->type == CHANGE_BYTES)
		return !is_top && size && size <= LARGEST_PIECE;
	if (change->type == CHANGE_REMOVE)
		return !is_top;
	if (change->type != CHANGE_FILE || is_top)
		return change->type == CHANGE_FILE && S_ISDIR(change->mode);
	return (S_ISREG(change->mode) || S_ISDIR(change->mode) || S_ISLNK(change->mode)) &&
	       caladan_name_is_valid((const char *)(change + 1), size);
}

static struct node *find(const struct caladan_files *files, uint32_t number)
{
	return number < files->capacity ? files->nodes[number] : NULL;
}

static int apply(struct caladan_files *files, const struct change *change, size_t size,
		 uint64_t position)
{
	uint32_t removed = change->type == CHANGE_REMOVE ? change->file : change->replaced;
	struct node *node;
	char *name;

	if (removed && find(files, removed))
		caladan_node_free(files, find(files, removed));
	if (change->type == CHANGE_REMOVE)
		return 0;
	node = caladan_node_get(files, change->file);
	if (!node || !caladan_pieces_prepare(&node->pieces))
		return fail_memory();
	node->file.modified = change->modified;
	if (change->type == CHANGE_BYTES) {
		caladan_node_put(files, node, (struct piece){ change->offset, position, 0, size });
		return 0;
	}
	name = caladan_name_copy((const char *)(change + 1), size);
	if (!name)
		return fail_memory();
	caladan_node_name(files, node, name);
	caladan_node_resize(files, node, change->size);
	node->file.mode = change->mode;
	node->folder = change->folder;
	node->position = position;
	return 0;
}

static int apply_entry(struct caladan_files *files, const struct caladan_entry *entry)
{
	const struct change *change = entry->data;

	if (entry->size && change->version > FILES_VERSION)
		return fail(EPROTONOSUPPORT, "the files have format %u, and need a newer Caladan",
			    change->version);
	if (entry->size < sizeof(*change) || change->version != FILES_VERSION ||
	    !is_valid(change, entry->size - sizeof(*change)))
		return fail(EUCLEAN, "the files' log makes no sense at position %" PRIu64,
			    entry->position);
	return apply(files, change, entry->size - sizeof(*change), entry->position);
}

static uint32_t count_below(const struct caladan_file *top)
{
	uint32_t count = 0;

	for (const struct caladan_file *file = top->first_child; file; count++) {
		if (file->first_child) {
			file = file->first_child;
			continue;
		}
		while (file != top && !file->next_sibling)
			file = file->folder;
		file = file->next_sibling;
	}
	return count;
}

/* One that has only bytes had been removed, and was still open. */
static int build_tree(struct caladan_files *files)
{
	uint32_t named = 0;

	for (uint32_t number = TOP_FOLDER + 1; number < files->capacity; number++) {
		struct node *node = files->nodes[number];
		struct node *folder = node ? find(files, node->folder) : NULL;

		if (node && !node->position) {
			caladan_node_free(files, node);
			continue;
		}
		named += node != NULL;
		if (folder && S_ISDIR(folder->file.mode))
			caladan_node_link(node, &folder->file);
	}
	if (count_below(caladan_files_top(files)) != named)
		return fail(EUCLEAN, "the files' log leaves a file in no folder");
	return 0;
}

int caladan_files_replay(struct caladan_files *files)
{
	struct node *top = caladan_node_get(files, TOP_FOLDER);
	struct caladan_entry entry;
	int result;

	if (!top)
		return fail_memory();
	top->file.mode = TOP_MODE;
	while ((result = caladan_read(files->reader, 0, &entry)) > 0) {
		result = apply_entry(files, &entry);
		if (result)
			break;
	}
	return result ?: build_tree(files);
}
