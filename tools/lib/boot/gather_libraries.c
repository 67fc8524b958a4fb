// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds what a program needs where ld.so(8) will look for it. A program is not trusted, so the
 * names in it bring nothing along that is not itself an x86-64 program or library.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gather_object.h"

#define STANDARD_FOLDERS \
	"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib"
#define DEFAULT_PATH   "/usr/bin:/bin"
#define CACHE_PATH     "/etc/ld.so.cache"
#define CACHE_MAGIC    "glibc-ld.so.cache1.1"
#define MAX_CACHE_SIZE (16 * MIB)
#define MAX_DEPTH      64  /* of libraries that need libraries */
#define SCRIPT_LINE    256 /* what Linux reads of it */
#define BLANKS	       " \t\r"

struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count, unused[6];
};

struct cache_entry {
	uint32_t flags, name, path, os_version; /* the texts are offsets in the file */
	uint64_t capabilities;
};

_Static_assert(sizeof(struct cache_header) == 48 && sizeof(struct cache_entry) == 24, "glibc's");

static const char *variable(const struct gathering *gathering, const char *prefix)
{
	const struct config *config = gathering->config;

	for (size_t at = 0; at < config->environment_size;
	     at += strlen(config->environment + at) + 1)
		if (!strncmp(config->environment + at, prefix, strlen(prefix)))
			return config->environment + at + strlen(prefix);
	return NULL;
}

/* These leave `found` open if they return true. */

static bool try_path(const struct gathering *gathering, const struct object *loader,
		     const char *path, struct object *found)
{
	struct error ignored;

	if (!object_open(gathering, loader, path, found, &ignored))
		return false;
	if (found->elf)
		return true;
	object_close(found);
	return false;
}

static size_t origin_length(const char *folder)
{
	static const char *const forms[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (!strncmp(folder, forms[i], strlen(forms[i])))
			return strlen(forms[i]);
	return 0;
}

/* `folders` has colons between them, and belongs to `owner`. */
static bool try_folders(const struct gathering *gathering, const struct object *loader,
			const struct object *owner, const char *folders, const char *name,
			struct object *found)
{
	char origin[PATH_MAX], path[PATH_MAX];

	path_folder(owner->path, origin);
	for (const char *at = folders, *end; at && *at; at = end + !!*end) {
		size_t skip = origin_length(at);

		end = strchrnul(at, ':');
		if (snprintf(path, sizeof(path), "%s%.*s/%s", skip ? origin : "",
			     (int)(end - at - skip), at + skip, name) < PATH_MAX &&
		    try_path(gathering, loader, path, found))
			return true;
	}
	return false;
}

static bool try_cache(struct gathering *gathering, const struct object *loader, const char *name,
		      struct object *found)
{
	struct buffer *cache = &gathering->loader_cache;
	int file = cache->data ? -1 : open(CACHE_PATH, O_RDONLY | O_CLOEXEC);
	const struct cache_header *header;
	const struct cache_entry *entries;

	if (file >= 0) {
		buffer_read_all(cache, file, MAX_CACHE_SIZE);
		close(file);
	}
	header = (const struct cache_header *)cache->data;
	if (!header || cache->size < sizeof(*header) ||
	    memcmp(header->magic, CACHE_MAGIC, sizeof(header->magic)) != 0 ||
	    header->count > (cache->size - sizeof(*header)) / sizeof(*entries))
		return false;
	entries = (const struct cache_entry *)(header + 1);
	for (const struct cache_entry *entry = entries; entry < entries + header->count; entry++)
		if (MAX(entry->name, entry->path) < cache->size && !entry->capabilities &&
		    !strcmp(cache->data + entry->name, name) &&
		    try_path(gathering, loader, cache->data + entry->path, found)) {
			gather_text(gathering, CACHE_PATH, cache);
			return true;
		}
	return false;
}

static bool find_library(struct gathering *gathering, const struct object *loader, const char *name,
			 struct object *found)
{
	const char *run_path = object_text(loader, DT_RUNPATH);

	if (strchr(name, '/'))
		return try_path(gathering, loader, name, found);
	for (const struct object *owner = loader; owner && !run_path; owner = owner->loader)
		if (try_folders(gathering, loader, owner, object_text(owner, DT_RPATH), name,
				found))
			return true;
	return try_folders(gathering, loader, loader, variable(gathering, "LD_LIBRARY_PATH="), name,
			   found) ||
	       try_folders(gathering, loader, loader, run_path, name, found) ||
	       try_cache(gathering, loader, name, found) ||
	       try_folders(gathering, loader, loader, STANDARD_FOLDERS, name, found);
}

static bool add_needs(struct gathering *gathering, const struct object *object,
		      struct error *error);

/* Adds it with all that it needs, and closes it. A program's $ORIGIN is where it really is. */
static bool add_object(struct gathering *gathering, struct object *object, struct error *error)
{
	char real[PATH_MAX];
	bool done = object->in_initrd || gather_path(gathering, object->path, real, error);

	if (done && !object->in_initrd && object->interpreter)
		memcpy(object->path, real, sizeof(real));
	done = done && add_needs(gathering, object, error);
	object_close(object);
	return done;
}

static bool names_folders(const struct object *object)
{
	return object && (object_text(object, DT_RUNPATH) || object_text(object, DT_RPATH) ||
			  names_folders(object->loader));
}

static bool add_library(struct gathering *gathering, const struct object *loader, const char *name,
			struct error *error)
{
	bool usual = !names_folders(loader);
	struct object library;

	if (usual && set_has(&gathering->usual_libraries, name))
		return true;
	if (find_library(gathering, loader, name, &library)) {
		if (usual)
			set_add(&gathering->usual_libraries, name);
		set_add(&gathering->libraries, name);
		return add_object(gathering, &library, error);
	}
	/* The loader takes one that it has loaded already, wherever that came from. */
	return set_has(&gathering->libraries, name) ||
	       fail(error,
		    "%s needs the library %s, which is not installed; install it, or name its folder in LD_LIBRARY_PATH in \"environment\"",
		    loader->path, name);
}

/* The program runs without these. glibc opens libgcc_s when a thread exits or is cancelled. */
static bool add_optional_libraries(struct gathering *gathering, const struct object *program,
				   struct error *error)
{
	char names[ARGUMENTS_SIZE + NAME_MAX], *rest = names;
	struct object library;

	snprintf(names, sizeof(names), "libgcc_s.so.1 %s",
		 variable(gathering, "LD_PRELOAD=") ?: "");
	for (const char *name; (name = strsep(&rest, " :"));)
		if (*name && find_library(gathering, program, name, &library) &&
		    !add_object(gathering, &library, error))
			return false;
	return true;
}

static bool add_interpreter(struct gathering *gathering, const struct object *object,
			    const char *path, struct error *error)
{
	struct object interpreter;

	if (!try_path(gathering, object, path, &interpreter))
		return fail(error, "%s is run by %s, which is missing or no x86-64 ELF file",
			    object->path, path);
	return add_object(gathering, &interpreter, error);
}

static bool add_script_needs(struct gathering *gathering, const struct object *script,
			     struct error *error)
{
	const char *path = variable(gathering, "PATH=") ?: DEFAULT_PATH, *interpreter, *argument;
	char line[SCRIPT_LINE] = "", *rest;
	struct object program;

	memcpy(line, script->file.bytes, MIN(script->file.size, sizeof(line) - 1));
	*strchrnul(line, '\n') = '\0';
	interpreter = strtok_r(line + strlen(SCRIPT_MAGIC), BLANKS, &rest);
	if (!interpreter)
		return fail(error, "%s names no interpreter after its \"#!\"", script->path);
	if (!add_interpreter(gathering, script, interpreter, error))
		return false;
	if (strcmp(basename(interpreter), "env") != 0)
		return true;
	do
		argument = strtok_r(NULL, BLANKS, &rest);
	while (argument && (*argument == '-' || strchr(argument, '=')));
	if (!argument || !try_folders(gathering, script, script, path, argument, &program))
		return fail(error, "%s is run by %s, which is not in %s", script->path,
			    argument ?: "env alone", path);
	return add_object(gathering, &program, error);
}

static bool add_needs(struct gathering *gathering, const struct object *object, struct error *error)
{
	uint64_t offset;

	if (!object->elf)
		return add_script_needs(gathering, object, error);
	if (!set_add(&gathering->examined, object->path))
		return true;
	if (object->depth > MAX_DEPTH)
		return fail(error, "%s: libraries need one another more than %d deep", object->path,
			    MAX_DEPTH);
	for (int index = 0; object_next_entry(object, DT_NEEDED, &index, &offset);) {
		const char *name = object_string(object, offset);

		if (!name)
			return fail(error, "%s: its list of libraries is damaged", object->path);
		if (!add_library(gathering, object, name, error))
			return false;
	}
	return !object->interpreter ||
	       (add_interpreter(gathering, object, object->interpreter, error) &&
		add_optional_libraries(gathering, object, error));
}

bool gather_program(struct gathering *gathering, const char *path, struct error *error)
{
	struct object program;

	return object_open(gathering, NULL, path, &program, error) &&
	       add_object(gathering, &program, error);
}

bool gather_needs(struct gathering *gathering, const char *path, struct error *error)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG] = "";
	bool is_elf = read(file, magic, sizeof(magic)) > 0 && !memcmp(magic, ELFMAG, SELFMAG), done;
	struct object object;

	close(file);
	if (!is_elf || !try_path(gathering, NULL, path, &object))
		return true;
	done = add_needs(gathering, &object, error);
	object_close(&object);
	return done;
}
