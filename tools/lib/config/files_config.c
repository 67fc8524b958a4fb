// SPDX-License-Identifier: GPL-2.0-only
/* The property `files`: what else of root's a dataplane cell's program gets. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

#define SEPARATOR ":/"

struct file_entry file_entry_parse(const char *text)
{
	const char *separator = strstr(text, SEPARATOR);
	struct file_entry entry;

	snprintf(entry.source, sizeof(entry.source), "%.*s",
		 (int)(separator ? (size_t)(separator - text) : strlen(text)), text);
	snprintf(entry.destination, sizeof(entry.destination), "%s",
		 separator ? separator + 1 : "");
	return entry;
}

static bool store(struct config *config, const char *bytes, size_t size, struct error *error)
{
	if (size > sizeof(config->files))
		return fail(error, "this is longer than the limit of %zu bytes; name folders",
			    sizeof(config->files));
	memcpy(config->files, bytes, size);
	config->files_size = size;
	return true;
}

bool read_files(struct config *config, struct value value, struct error *error)
{
	if (!value_is_strings(value))
		return fail(
			error,
			"this takes a list of paths, such as \"/etc/haproxy\", \"site:/var/www\"");
	for (const char *at = value.bytes; at < value.bytes + value.size; at += strlen(at) + 1) {
		if (strlen(at) >= PATH_MAX)
			return fail(error, "a path is longer than the limit of %d bytes",
				    PATH_MAX - 1);
		if (!*file_entry_parse(at).source)
			return fail(error, "\"%s\" names no file before its colon", at);
	}
	return store(config, value.bytes, value.size, error);
}

void write_files(const struct config *config, struct buffer *value)
{
	if (config->files_size)
		buffer_append(value, config->files, config->files_size);
}

/* The program starts in /, so a relative name means to it what it means in the cell file. */
static void append_resolved(struct buffer *list, const char *text, const char *folder)
{
	if (*text != '/') {
		buffer_append_string(list, folder);
		buffer_append_string(list, "/");
	}
	buffer_append_string(list, text);
	if (*text != '/' && !strstr(text, SEPARATOR)) {
		buffer_append_string(list, SEPARATOR);
		buffer_append_string(list, text);
	}
	buffer_append(list, "", 1);
}

bool files_resolve(struct config *config, const char *folder, struct error *error)
{
	struct buffer list = { 0 };
	char absolute[PATH_MAX];
	bool done;

	if (!config->files_size)
		return true;
	if (!realpath(folder, absolute))
		return fail(error, "%s: %s", folder, strerror(errno));
	for (size_t at = 0; at < config->files_size; at += strlen(config->files + at) + 1)
		append_resolved(&list, config->files + at, absolute);
	done = read_files(config, (struct value){ list.data, list.size }, error);
	buffer_free(&list);
	return done;
}
