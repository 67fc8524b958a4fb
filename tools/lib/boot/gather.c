// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies files, folders and links into the archive. A path that the user or a program names is
 * followed through its links. A link inside a folder stays a link, and what it points to stays
 * out: whoever may write to that folder could otherwise hand the cell any file of root's.
 */
#include <elf.h>
#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "cpio.h"
#include "gather.h"
#include "units.h"

#define TEXT_MODE (S_IFREG | 0644)

static int compare_texts(const void *one, const void *other)
{
	return strcmp(one, other);
}

bool set_has(void *const *set, const char *text)
{
	return tfind(text, set, compare_texts);
}

bool set_add(void **set, const char *text)
{
	size_t size = strlen(text) + 1;

	return !set_has(set, text) &&
	       tsearch(memcpy(allocate(size), text, size), set, compare_texts);
}

static bool fail_at(const char *path, struct error *error)
{
	return fail(error, "%s: %s", path, strerror(errno));
}

static bool check_room(struct gathering *gathering, const char *path, uint64_t size,
		       struct error *error)
{
	uint64_t limit = MIN(gathering->config->memory, CLOISTER_LOW_HOLE_START);

	if (++gathering->count > MAX_GATHERED_FILES)
		return fail(error, "%s: this is past the limit of %d files", path,
			    MAX_GATHERED_FILES);
	if (gathering->archive.size + size > limit)
		return fail(error, "%s: with this the files take more than %s; %s", path,
			    size_format(limit).text,
			    limit == gathering->config->memory ? "raise \"memory\"" : "name fewer");
	return true;
}

uint32_t file_stamp(uint32_t stamp, const struct stat *status)
{
	stamp = crc32(stamp, (const void *)&status->st_size, sizeof(status->st_size));
	return crc32(stamp, (const void *)&status->st_mtim, sizeof(status->st_mtim));
}

/* Copies one entry of root's, but nothing that is in it or that it points to. */
static bool add_entry(struct gathering *gathering, const char *source, const char *destination,
		      const struct stat *status, struct error *error)
{
	struct image contents = { 0 };
	char target[PATH_MAX];
	ssize_t size;

	if (!set_add(&gathering->paths, destination))
		return true;
	if (!check_room(gathering, source, status->st_size, error))
		return false;
	if (S_ISLNK(status->st_mode)) {
		size = readlink(source, target, sizeof(target));
		if (size < 0)
			return fail_at(source, error);
		cpio_append(&gathering->archive, destination, status, target, size);
		return true;
	}
	/* A link may have taken the place of the file, or of a folder above it, just now. */
	if (S_ISREG(status->st_mode) && status->st_size &&
	    !image_open_real(source, &contents, error))
		return false;
	cpio_append(&gathering->archive, destination, status, contents.bytes ?: (const void *)"",
		    contents.size);
	if (contents.bytes && contents.size >= SELFMAG && !memcmp(contents.bytes, ELFMAG, SELFMAG))
		gathering->stamp = file_stamp(gathering->stamp, status);
	image_close(&contents);
	return true;
}

void gather_text(struct gathering *gathering, const char *path, const struct buffer *text)
{
	if (set_add(&gathering->paths, path))
		cpio_append(&gathering->archive, path, &(struct stat){ .st_mode = TEXT_MODE },
			    buffer_string(text), text->size);
}

static bool join(char path[PATH_MAX], const char *first, const char *second, struct error *error)
{
	return snprintf(path, PATH_MAX, "%s%s", first, second) < PATH_MAX ||
	       fail(error, "%s: a path in it is longer than the limit of %d bytes", first,
		    PATH_MAX - 1);
}

static bool add_way(struct gathering *gathering, const char *path, struct error *error);

/* `path` lies in a real folder. */
static bool add_step(struct gathering *gathering, const char *path, struct error *error)
{
	char target[PATH_MAX] = "", folder[PATH_MAX], next[PATH_MAX];
	struct stat status;

	if (set_has(&gathering->paths, path))
		return true;
	if (lstat(path, &status))
		return fail_at(path, error);
	if (!add_entry(gathering, path, path, &status, error))
		return false;
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return true;
	snprintf(folder, sizeof(folder), "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
	return join(next, *target == '/' ? "" : folder, target, error) &&
	       add_way(gathering, next, error);
}

/* The path is absolute and leads somewhere, so its links come to an end. */
static bool add_way(struct gathering *gathering, const char *path, struct error *error)
{
	for (const char *slash = path; *slash; slash = strchrnul(slash + 1, '/')) {
		char folder[PATH_MAX], real[PATH_MAX], name[PATH_MAX], step[PATH_MAX];

		snprintf(folder, sizeof(folder), "%.*s/", (int)(slash - path), path);
		snprintf(name, sizeof(name), "/%.*s", (int)strcspn(slash + 1, "/"), slash + 1);
		if (!strcmp(name, "/") || !strcmp(name, "/.") || !strcmp(name, "/.."))
			continue;
		if (!realpath(folder, real))
			return fail_at(folder, error);
		if (!join(step, strcmp(real, "/") ? real : "", name, error) ||
		    !add_step(gathering, step, error))
			return false;
	}
	return true;
}

static bool find_real(const char *path, char real[PATH_MAX], struct error *error)
{
	struct stat status;

	if (!realpath(path, real) || stat(real, &status))
		return fail_at(path, error);
	return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
	       fail(error, "%s: this is neither a regular file nor a folder", path);
}

bool gather_path(struct gathering *gathering, const char *path, char real[PATH_MAX],
		 struct error *error)
{
	return find_real(path, real, error) && add_way(gathering, path, error);
}

/* A module in a folder that lacks a library fails only if it is loaded, as it would in root. */
static bool add_found(struct gathering *gathering, const FTSENT *entry, const char *destination,
		      struct error *error)
{
	switch (entry->fts_info) {
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		return fail(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
	case FTS_DP:
	case FTS_DC:
	case FTS_DEFAULT: /* a device, a pipe or a socket */
		return true;
	default:
		if (!add_entry(gathering, entry->fts_path, destination, entry->fts_statp, error))
			return false;
		return entry->fts_info != FTS_F || !entry->fts_statp->st_size ||
		       gather_needs(gathering, entry->fts_path, error) || entry->fts_level > 0;
	}
}

static bool add_tree(struct gathering *gathering, char *source, const char *destination,
		     struct error *error)
{
	FTS *walk = fts_open((char *[]){ source, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	bool done = walk || fail_at(source, error);

	for (const FTSENT *entry; done && (entry = fts_read(walk));) {
		char path[PATH_MAX];

		done = join(path, destination, entry->fts_path + strlen(source), error) &&
		       add_found(gathering, entry, path, error);
	}
	if (walk)
		fts_close(walk);
	return done;
}

static bool add_named(struct gathering *gathering, const char *text, struct error *error)
{
	struct file_entry entry = file_entry_parse(text);
	char real[PATH_MAX], place[PATH_MAX];
	struct stat status;
	bool goes_inside;

	if (!*entry.destination)
		return gather_path(gathering, entry.source, real, error) &&
		       add_tree(gathering, real, real, error);
	goes_inside = entry.destination[strlen(entry.destination) - 1] == '/' &&
		      !stat(entry.source, &status) && S_ISREG(status.st_mode);
	return find_real(entry.source, real, error) &&
	       join(place, entry.destination, goes_inside ? basename(entry.source) : "", error) &&
	       add_tree(gathering, real, place, error);
}

bool gather_files(struct gathering *gathering, struct error *error)
{
	const struct config *config = gathering->config;

	for (size_t at = 0; at < config->files_size; at += strlen(config->files + at) + 1)
		if (!add_named(gathering, config->files + at, error))
			return false;
	return gather_etc(gathering, error);
}

void gathering_free(struct gathering *gathering)
{
	tdestroy(gathering->paths, free);
	tdestroy(gathering->examined, free);
	tdestroy(gathering->libraries, free);
	tdestroy(gathering->usual_libraries, free);
	buffer_free(&gathering->archive);
	buffer_free(&gathering->loader_cache);
}
