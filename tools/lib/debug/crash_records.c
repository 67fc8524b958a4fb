// SPDX-License-Identifier: GPL-2.0-only
/* A group's file is named by a hash of what its failures share, and is replaced whole. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json-c/json_util.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "crash_records.h"
#include "path.h"
#include "family.h"

#define SUFFIX	  ".json"
#define ID_DIGITS 12
#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

const char *group_text(json_object *group, const char *key)
{
	return json_object_get_string(json_object_object_get(group, key)) ?: "";
}

static void add_text(json_object *object, const char *key, const char *text)
{
	if (*text)
		json_object_object_add(object, key, json_object_new_string(text));
}

static void add_time(json_object *object, const char *key, uint64_t nanoseconds)
{
	time_t seconds = (time_t)(nanoseconds / NS_PER_SECOND);
	char text[sizeof("2000-01-01T00:00:00.000000Z")];
	size_t length = strftime(text, sizeof(text), "%FT%T", gmtime(&seconds));

	snprintf(text + length, sizeof(text) - length, ".%06uZ",
		 (unsigned int)(nanoseconds % NS_PER_SECOND / NS_PER_US));
	add_text(object, key, text);
}

json_object *crash_to_json(const struct crash *crash)
{
	json_object *object = json_object_new_object(), *console = json_object_new_array();
	const struct buffer *lines = &crash->last_lines;

	add_time(object, "time", crash->failure.time);
	add_text(object, "cause", crash->cause);
	add_text(object, "part", crash->part);
	add_text(object, "file", crash->file);
	add_text(object, "symbol", crash->symbol.name);
	add_text(object, "place", crash_place(crash).text);
	for (size_t at = 0; at < lines->size; at += strlen(lines->data + at) + 1)
		json_object_array_add(console, json_object_new_string(lines->data + at));
	json_object_object_add(object, "console", console);
	return object;
}

static int by_recency(const void *one, const void *other)
{
	return strcmp(group_text(*(json_object *const *)other, "time"),
		      group_text(*(json_object *const *)one, "time"));
}

/* NULL unless it is a group of this version's, under its own name. */
static json_object *read_group(const char *folder, const char *name)
{
	json_object *group = json_object_from_file(path_format("%s/%s", folder, name).text);
	const char *id = group_text(group, "id");

	if (json_object_get_int(json_object_object_get(group, "version")) == CRASH_FORMAT_VERSION &&
	    !strncmp(name, id, strlen(id)) && !strcmp(name + strlen(id), SUFFIX))
		return group;
	json_object_put(group);
	return NULL;
}

json_object *records_read(const char *folder, const char *cell, struct error *error)
{
	DIR *files = opendir(folder);
	json_object *groups;

	if (!files && errno != ENOENT) {
		error_set(error, "cannot read %s: %s", folder, strerror(errno));
		return NULL;
	}
	groups = json_object_new_array();
	for (const struct dirent *entry; files && (entry = readdir(files));) {
		json_object *group =
			entry->d_name[0] == '.' ? NULL : read_group(folder, entry->d_name);

		if (group && (!cell || !strcmp(cell, group_text(group, "cell"))))
			json_object_array_add(groups, group);
		else
			json_object_put(group);
	}
	if (files)
		closedir(files);
	json_object_array_sort(groups, by_recency);
	return groups;
}

bool records_remove(const char *folder, json_object *group, struct error *error)
{
	const struct path path = path_format("%s/%s" SUFFIX, folder, group_text(group, "id"));

	return !unlink(path.text) || errno == ENOENT ||
	       fail(error, "cannot remove %s: %s", path.text, strerror(errno));
}

/* A cell chooses its children's names, so they all count as one. */
static bool are_kin(const char *one, const char *other)
{
	size_t length = strchrnul(one, CHILD_SEPARATOR) - one;

	return !strncmp(one, other, length) && (!other[length] || other[length] == CHILD_SEPARATOR);
}

static bool make_room(const char *folder, const char *cell, size_t limit, struct error *error)
{
	json_object *groups = records_read(folder, NULL, error);
	bool done = groups;

	for (size_t i = 0, kept = 0; done && i < json_object_array_length(groups); i++) {
		json_object *group = json_object_array_get_idx(groups, i);

		if ((!cell || are_kin(cell, group_text(group, "cell"))) && ++kept >= limit)
			done = records_remove(folder, group, error);
	}
	json_object_put(groups);
	return done;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (uint8_t)*text) * FNV_PRIME;
	while (*text++);
	return hash;
}

/* A function is one place, since a hang is seen at any of its instructions. */
static void name_group(const char *cell, const struct crash *crash, char id[ID_DIGITS + 1])
{
	const struct place_text place = crash_place(crash);
	const char *const traits[] = { cell, crash->cause, crash->part, crash->file,
				       *crash->symbol.name ? crash->symbol.name : place.text };
	uint64_t hash = FNV_BASIS;

	for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
		hash = hash_text(hash, traits[i]);
	snprintf(id, ID_DIGITS + 1, "%012" PRIx64, hash >> (64 - 4 * ID_DIGITS));
}

static bool write_group(const char *folder, json_object *group, struct error *error)
{
	const struct path draft = path_format("%s/.draft", folder);
	const struct path path = path_format("%s/%s" SUFFIX, folder, group_text(group, "id"));
	int file = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
	bool done = (file >= 0 && !json_object_to_fd(file, group, JSON_C_TO_STRING_PRETTY) &&
		     !fdatasync(file) && !rename(draft.text, path.text)) ||
		    fail(error, "cannot write %s: %s", path.text, strerror(errno));

	if (file >= 0)
		close(file);
	return done;
}

bool records_add(const char *folder, const char *cell, const struct crash *crash,
		 struct error *error)
{
	json_object *group = crash_to_json(crash), *before;
	char id[ID_DIGITS + 1];
	uint64_t count;
	bool done;

	name_group(cell, crash, id);
	before = read_group(folder, path_format("%s" SUFFIX, id).text);
	count = json_object_get_uint64(json_object_object_get(before, "count"));
	json_object_object_add(group, "version", json_object_new_int(CRASH_FORMAT_VERSION));
	add_text(group, "id", id);
	add_text(group, "cell", cell);
	json_object_object_add(group, "count", json_object_new_uint64(count + 1));
	add_text(group, "first_time",
		 before ? group_text(before, "first_time") : group_text(group, "time"));
	add_text(group, "failure", crash->sentence.text);

	/* A daemon that was killed may have recorded it already. */
	done = !strcmp(group_text(before, "time"), group_text(group, "time")) ||
	       ((before || (make_room(folder, cell, MAX_GROUPS_OF_CELL, error) &&
			    make_room(folder, NULL, MAX_GROUPS, error))) &&
		write_group(folder, group, error));
	json_object_put(before);
	json_object_put(group);
	return done;
}
