// SPDX-License-Identifier: BSD-2-Clause
/* The calls on files. Each checks, then notes the change in the log, and then makes it. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "internal.h"

/* Both of the log's buffers then fit in one huge page. */
#define BUFFER_SIZE ((1 << 20) - CALADAN_BLOCK)
#define NS_PER_S    1000000000ULL

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static int open_log(struct caladan_files *files, unsigned int flags)
{
	const struct caladan_options options = { .flags = flags, .buffer_size = BUFFER_SIZE };
	struct extent extent;
	int error = 0;

	if (caladan_extent_find(files->area, CALADAN_FILES_LOG))
		extent = *caladan_extent_find(files->area, CALADAN_FILES_LOG);
	else if (flags & CALADAN_CREATE)
		error = caladan_extent_plan(files->area, CALADAN_FILES_LOG, &options, &extent);
	else
		return fail(ENOENT, "the area has no files");
	if (error == -ENOSPC || (!error && extent.size < CALADAN_FILES_MIN_SIZE))
		return fail(ENOSPC, "the area has less than %d MiB free for files",
			    CALADAN_FILES_MIN_SIZE >> 20);
	return error ?: caladan_log_open(files->area, CALADAN_FILES_LOG, &options, &files->log);
}

int caladan_files_open(struct caladan_area *area, unsigned int flags, struct caladan_files **opened)
{
	struct caladan_files *files = calloc(1, sizeof(*files));
	int error;

	if (!files)
		return fail_memory();
	files->area = area;
	error = open_log(files, flags);
	error = error ?: caladan_reader_open(files->log, 0, &files->reader);
	error = error ?: caladan_files_replay(files);
	if (error)
		caladan_files_close(files);
	else
		*opened = area->files = files;
	return error;
}

int caladan_files_close(struct caladan_files *files)
{
	int error = 0;

	if (files->area->files == files)
		files->area->files = NULL;
	caladan_journal_settle(files);
	if (files->reader)
		caladan_reader_close(files->reader);
	if (files->log)
		error = caladan_log_close(files->log);
	for (uint32_t number = 0; number < files->capacity; number++)
		if (files->nodes[number])
			caladan_node_free(files, files->nodes[number]);
	free(files->nodes);
	free(files);
	return error;
}

struct caladan_file *caladan_files_top(struct caladan_files *files)
{
	return &files->nodes[TOP_FOLDER]->file;
}

static bool is_removed(const struct caladan_file *file)
{
	return !file->folder && file->number != TOP_FOLDER;
}

void caladan_file_hold(struct caladan_file *file)
{
	node_of(file)->holds++;
}

void caladan_file_release(struct caladan_files *files, struct caladan_file *file)
{
	if (!--node_of(file)->holds && is_removed(file))
		caladan_node_free(files, node_of(file));
}

static void take_away(struct caladan_files *files, struct caladan_file *file)
{
	caladan_file_hold(file);
	caladan_node_unlink(node_of(file));
	node_of(file)->position = 0;
	caladan_file_release(files, file);
}

/* A full log must not stand in the way of what would empty it. */
static int note(struct caladan_files *files, struct node *node, struct change change,
		const char *name)
{
	int error = caladan_files_make_room(files);

	return error && error != -ENOSPC ? error : caladan_journal_note(files, node, change, name);
}

static int check_place(const struct caladan_file *folder, const char *name)
{
	size_t length = strlen(name);

	if (!S_ISDIR(folder->mode))
		return fail(ENOTDIR, "\"%s\" is no folder", folder->name);
	if (is_removed(folder))
		return fail(ENOENT, "the folder has been removed");
	if (!caladan_name_is_valid(name, length))
		return fail(length > CALADAN_MAX_FILE_NAME ? ENAMETOOLONG : EINVAL,
			    "a file cannot have that name");
	return 0;
}

/* `change` is all that the entry says, but for the folder. */
static int put_in_place(struct caladan_files *files, struct node *node, struct change change,
			struct caladan_file *folder, const char *name)
{
	char *copy = caladan_name_copy(name, strlen(name));
	int error;

	change.folder = folder->number;
	error = copy ? note(files, node, change, name) : fail_memory();
	if (error) {
		free(copy);
		return error;
	}
	if (change.replaced)
		take_away(files, &files->nodes[change.replaced]->file);
	if (node->file.folder)
		caladan_node_unlink(node);
	caladan_node_name(files, node, copy);
	caladan_node_link(node, folder);
	return 0;
}

static int check_creation(struct caladan_files *files, const struct caladan_file *folder,
			  const char *name, uint32_t mode)
{
	while (files->first_free < files->capacity && files->nodes[files->first_free])
		files->first_free++;
	if (caladan_file_find(folder, name))
		return fail(EEXIST, "\"%s\" exists", name);
	if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
		return fail(EPERM, "only files, folders and symbolic links can be kept");
	if (files->first_free == CALADAN_MAX_FILES)
		return fail(ENOSPC, "there can be %d files at most", CALADAN_MAX_FILES);
	return check_place(folder, name)
		       ?: caladan_files_check_space(files, ENTRY_COST + strlen(name), false);
}

int caladan_file_create(struct caladan_files *files, struct caladan_file *folder, const char *name,
			uint32_t mode, struct caladan_file **created)
{
	int error = check_creation(files, folder, name, mode);
	struct node *node = error ? NULL : caladan_node_get(files, files->first_free);

	if (!node)
		return error ?: fail_memory();
	node->file.mode = mode & (S_IFMT | ALLPERMS);
	node->file.modified = now();
	error = put_in_place(files, node, caladan_change_of(node), folder, name);
	if (error)
		caladan_node_free(files, node);
	else
		*created = &node->file;
	return error;
}

static int check_removal(const struct caladan_file *file)
{
	if (!file->folder)
		return fail(EBUSY, "that is the top folder, or has been removed");
	return file->first_child ? fail(ENOTEMPTY, "\"%s\" is not empty", file->name) : 0;
}

static int check_move(const struct caladan_file *file, const struct caladan_file *folder,
		      const struct caladan_file *replaced)
{
	while (folder && folder != file)
		folder = folder->folder;
	if (folder || !file->folder)
		return fail(EINVAL, "a folder cannot go into itself, nor a removed file anywhere");
	if (replaced && S_ISDIR(replaced->mode) != S_ISDIR(file->mode))
		return fail(S_ISDIR(file->mode) ? ENOTDIR : EISDIR,
			    "a file and a folder cannot replace each other");
	return replaced ? check_removal(replaced) : 0;
}

int caladan_file_rename(struct caladan_files *files, struct caladan_file *file,
			struct caladan_file *folder, const char *name)
{
	struct caladan_file *replaced = caladan_file_find(folder, name);
	struct change change = caladan_change_of(node_of(file));
	int error;

	if (replaced == file)
		return 0;
	error = check_place(folder, name) ?: check_move(file, folder, replaced);
	error = error ?: caladan_files_check_space(files, strlen(name), true);
	change.replaced = replaced ? replaced->number : 0;
	return error ?: put_in_place(files, node_of(file), change, folder, name);
}

int caladan_file_remove(struct caladan_files *files, struct caladan_file *file)
{
	const struct change change = { FILES_VERSION, CHANGE_REMOVE, .file = file->number };
	int error = check_removal(file) ?: note(files, node_of(file), change, NULL);

	if (!error)
		take_away(files, file);
	return error;
}

static int restate(struct caladan_files *files, struct node *node, struct change change)
{
	int error = caladan_files_make_room(files);

	if (error && error != -ENOSPC)
		return error;
	if (!caladan_pieces_prepare(&node->pieces))
		return fail_memory();
	caladan_journal_settle(files);
	error = is_removed(&node->file)
			? 0
			: caladan_journal_note(files, node, change, node->file.name);
	if (error)
		return error;
	caladan_node_resize(files, node, change.size);
	node->file.mode = change.mode;
	node->file.modified = change.modified;
	return 0;
}

static int check_extent(const struct caladan_file *file, uint64_t offset, uint64_t size)
{
	if (S_ISDIR(file->mode))
		return fail(EISDIR, "a folder has no bytes");
	if (offset > CALADAN_MAX_FILE_SIZE || size > CALADAN_MAX_FILE_SIZE - offset)
		return fail(EFBIG, "a file can have 64 TiB at most");
	return 0;
}

int caladan_file_resize(struct caladan_files *files, struct caladan_file *file, uint64_t size)
{
	struct change change = caladan_change_of(node_of(file));

	change.size = size;
	change.modified = now();
	return check_extent(file, 0, size) ?: restate(files, node_of(file), change);
}

int caladan_file_change(struct caladan_files *files, struct caladan_file *file, uint32_t mode,
			uint64_t modified)
{
	struct change change = caladan_change_of(node_of(file));

	change.mode = (file->mode & S_IFMT) | (mode & ALLPERMS);
	change.modified = modified;
	return restate(files, node_of(file), change);
}

/* Up to the end of a piece or a hole. */
static ssize_t read_some(struct caladan_files *files, const struct node *node, uint64_t offset,
			 void *bytes, size_t size)
{
	const struct piece *piece = caladan_pieces_from(&node->pieces, offset);
	uint64_t skip;
	int result;

	if (!piece || piece->offset > offset) {
		size = piece ? min(size, piece->offset - offset) : size;
		memset(bytes, 0, size);
		return size;
	}
	result = caladan_journal_read(files, piece->position);
	if (result < 0)
		return result;
	size = min(size, piece_end(piece) - offset);
	skip = sizeof(struct change) + piece->skip + (offset - piece->offset);
	if (!result || skip + size > files->entry.size)
		return fail(EUCLEAN, "the files' log has changed under its reader");
	memcpy(bytes, (const uint8_t *)files->entry.data + skip, size);
	return size;
}

ssize_t caladan_file_read(struct caladan_files *files, struct caladan_file *file, uint64_t offset,
			  void *bytes, size_t size)
{
	ssize_t done = 0, step = check_extent(file, 0, 0);

	size = min(size, file->size - min(offset, file->size));
	while (step >= 0 && (size_t)done < size) {
		step = read_some(files, node_of(file), offset + done, (uint8_t *)bytes + done,
				 size - done);
		done += step > 0 ? step : 0;
	}
	return done ?: step;
}

static ssize_t write_some(struct caladan_files *files, struct caladan_file *file, uint64_t offset,
			  const void *bytes, size_t size)
{
	size = min(size, LARGEST_PIECE);
	return caladan_files_check_space(files, size, offset + size <= file->size) ?:
	       caladan_files_make_room(files)					 ?:
		       caladan_journal_write(files, node_of(file), offset, bytes, size, now());
}

ssize_t caladan_file_write(struct caladan_files *files, struct caladan_file *file, uint64_t offset,
			   const void *bytes, size_t size)
{
	ssize_t done = 0, step = check_extent(file, offset, size);

	while (step >= 0 && (size_t)done < size) {
		step = write_some(files, file, offset + done, (const uint8_t *)bytes + done,
				  size - done);
		done += step > 0 ? step : 0;
	}
	return done ?: step;
}
