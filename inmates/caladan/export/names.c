// SPDX-License-Identifier: BSD-2-Clause
/* An area as a tree of names: /logs, /queues and, while the area's files are open, /files. */
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "../files/internal.h"
#include "../lib/reader.h"
#include "names.h"

#define FOLDER_MODE  (S_IFDIR | S_IRUSR | S_IXUSR)
#define MOST_ENTRIES (CLOISTER_EXPORT_BUFFER_SIZE / sizeof(struct cloister_export_entry))

_Static_assert(CALADAN_MAX_LOGS <= MOST_ENTRIES, "one reply lists them all");
_Static_assert(CALADAN_MAX_FILE_NAME < CLOISTER_EXPORT_NAME_SIZE, "and any name");

enum branch {
	BRANCH_LOGS = CALADAN_LOG,
	BRANCH_QUEUES = CALADAN_QUEUE,
	BRANCH_FILES,
	BRANCH_TOP,
};

static const char *const branches[] = { "logs", "queues", "files" };

/* What a path names. With neither a log nor a file it is the branch's own folder. */
struct place {
	enum branch branch;
	const char *log;
	struct caladan_file *file;
};

static enum branch branch_count(const struct caladan_area *area)
{
	return area->files ? BRANCH_TOP : BRANCH_FILES;
}

static bool is_shown(const struct caladan_area *area, const struct extent *log, enum branch branch)
{
	return log && log->kind == branch &&
	       !(area->files && !strcmp(log->name, CALADAN_FILES_LOG));
}

/* Cuts the first name off a path. NULL at its end. */
static char *next_name(char **path)
{
	char *name;

	while (**path == '/')
		++*path;
	name = *path;
	while (**path && **path != '/')
		++*path;
	if (**path)
		*(*path)++ = '\0';
	return *name ? name : NULL;
}

static int resolve(struct caladan_area *area, char *path, struct place *place)
{
	const char *name;

	path[CLOISTER_EXPORT_PATH_SIZE - 1] = '\0';
	name = next_name(&path);
	*place = (struct place){ .branch = name ? BRANCH_LOGS : BRANCH_TOP };
	if (!name)
		return 0;
	while (strcmp(name, branches[place->branch]) != 0)
		if (++place->branch == branch_count(area))
			return -ENOENT;
	if (place->branch == BRANCH_FILES) {
		place->file = caladan_files_top(area->files);
		while (place->file && (name = next_name(&path)))
			place->file = caladan_file_find(place->file, name);
		return place->file ? 0 : -ENOENT;
	}
	place->log = next_name(&path);
	if (place->log && !is_shown(area, caladan_extent_find(area, place->log), place->branch))
		return -ENOENT;
	return next_name(&path) ? -ENOTDIR : 0;
}

static uint64_t identity_of(const struct caladan_names *names, struct caladan_file *file)
{
	return (names->instance + node_of(file)->birth) * CALADAN_MAX_FILES + file->number;
}

static int find(struct caladan_names *names, char *path, struct cloister_export_facts *facts)
{
	struct place place;
	int error = resolve(names->area, path, &place);

	if (error || place.log)
		return error ?: caladan_names_find_log(names, place.log, facts);
	if (place.file)
		*facts = (struct cloister_export_facts){ .mode = place.file->mode,
							 .identity = identity_of(names, place.file),
							 .size = place.file->size,
							 .modified = place.file->modified };
	else
		*facts = (struct cloister_export_facts){ .mode = FOLDER_MODE };
	return 0;
}

static void add_entry(struct caladan_names *names, struct cloister_export_list_reply *reply,
		      const char *name, uint32_t mode)
{
	struct cloister_export_entry *entry =
		(struct cloister_export_entry *)names->buffer + reply->count++;

	entry->mode = mode;
	memcpy(entry->name, name, strlen(name) + 1);
}

/* A cursor has the next file's arrival and its number. That file may have moved or gone since. */
static struct caladan_file *file_at(const struct caladan_files *files,
				    const struct caladan_file *folder, uint64_t cursor)
{
	uint64_t arrival = cursor / CALADAN_MAX_FILES, number = cursor % CALADAN_MAX_FILES;
	struct node *node = number < files->capacity ? files->nodes[number] : NULL;
	struct caladan_file *file = folder->first_child;

	if (node && node->file.folder == folder && node->arrival == arrival)
		return &node->file;
	while (cursor && file && node_of(file)->arrival > arrival)
		file = file->next_sibling;
	return file;
}

/* By the order of arrival, so that no change between two replies hides or doubles another file. */
static void list_folder(struct caladan_names *names, const struct caladan_file *folder,
			uint64_t cursor, struct cloister_export_list_reply *reply)
{
	for (struct caladan_file *file = file_at(names->area->files, folder, cursor); file;
	     file = file->next_sibling) {
		if (reply->count == MOST_ENTRIES) {
			reply->cursor = node_of(file)->arrival * CALADAN_MAX_FILES + file->number;
			return;
		}
		add_entry(names, reply, file->name, file->mode);
	}
}

static int list(struct caladan_names *names, struct cloister_export_list_request *request,
		struct cloister_export_list_reply *reply)
{
	const struct caladan_area *area = names->area;
	const struct label *label = area->label;
	struct place place;
	int error = resolve(names->area, request->path, &place);

	if (error || place.log)
		return error ?: -ENOTDIR;
	if (place.file)
		list_folder(names, place.file, request->cursor, reply);
	else if (place.branch == BRANCH_TOP)
		for (enum branch branch = 0; branch < branch_count(area); branch++)
			add_entry(names, reply, branches[branch], FOLDER_MODE);
	else
		for (uint32_t index = 0; index < label->count; index++)
			if (is_shown(area, &label->extents[index], place.branch))
				add_entry(names, reply, label->extents[index].name, S_IFREG);
	return 0;
}

static int read_file(struct caladan_names *names,
		     const struct cloister_export_read_file_request *request,
		     struct cloister_export_read_file_reply *reply)
{
	struct caladan_files *files = names->area->files;
	uint32_t number = request->identity % CALADAN_MAX_FILES;
	struct node *node = files && number < files->capacity ? files->nodes[number] : NULL;
	uint64_t size = min(request->size, CLOISTER_EXPORT_BUFFER_SIZE);
	ssize_t step = 0;

	if (!node || identity_of(names, &node->file) != request->identity)
		return -ESTALE;
	/* A read that damage cuts short must not pass for the file's end. */
	do {
		reply->size += step;
		step = caladan_file_read(files, &node->file, request->offset + reply->size,
					 names->buffer + reply->size, size - reply->size);
	} while (step > 0);
	return (int)step;
}

static int answer(struct caladan_names *names, struct cloister_export_request *request,
		  struct cloister_export_reply *reply)
{
	switch (request->header.call) {
	case cloister_export_find_number:
		return find(names, request->find.path, &reply->find.facts);
	case cloister_export_list_number:
		return list(names, &request->list, &reply->list);
	case cloister_export_read_file_number:
		return read_file(names, &request->read_file, &reply->read_file);
	case cloister_export_read_log_number:
		request->read_log.name[sizeof(request->read_log.name) - 1] = '\0';
		return caladan_names_read_log(names, &request->read_log, &reply->read_log);
	default:
		return CLOISTER_CALL_UNKNOWN;
	}
}

bool caladan_names_answer(struct caladan_names *names, struct cloister_export_request *request,
			  struct cloister_export_reply *reply)
{
	struct caladan_area *area = names->area;

	while (area->files ? caladan_files_poll(area->files) : caladan_poll(area))
		if (!names->reader || !caladan_reader_waits(names->reader))
			break;
	memset(reply, 0, sizeof(*reply));
	reply->header = request->header;
	reply->header.status = answer(names, request, reply);
	return reply->header.status != -EAGAIN ||
	       request->header.call != cloister_export_read_log_number;
}

int caladan_names_open(struct caladan_names *names, struct caladan_area *area, void *buffer)
{
	*names = (struct caladan_names){ .area = area, .buffer = buffer };
	if (getrandom(&names->instance, sizeof(names->instance), 0) != sizeof(names->instance))
		return fail(errno, "cannot get random bytes: %m");
	area->onlooker = (struct onlooker){ caladan_names_forget, names };
	return 0;
}

void caladan_names_close(struct caladan_names *names)
{
	caladan_names_forget(names);
	names->area->onlooker = (struct onlooker){ 0 };
}
