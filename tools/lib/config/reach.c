// SPDX-License-Identifier: GPL-2.0-only
/* Follows paths as Linux would, and looks for a share's folder on the way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reach.h"

#define MAX_SYMBOLIC_LINKS 40 /* as in path_resolution(7) */

/* Is any name of the path looked up in the folder? A path that is too long to tell counts too. */
static bool passes_through(const char *start, const char *path, const struct stat *folder,
			   unsigned int *links) /* NOLINT(misc-no-recursion): `links` bounds it */
{
	char whole[PATH_MAX], above[PATH_MAX], here[PATH_MAX], target[PATH_MAX];
	struct stat status;

	if (snprintf(whole, PATH_MAX, "%s/%s", *path == '/' ? "" : start, path) >= PATH_MAX)
		return true;
	for (const char *name = whole; *(name += strspn(name, "/")); name = strchrnul(name, '/')) {
		ssize_t size;

		snprintf(here, sizeof(here), "%.*s", (int)(name - whole), whole);
		if (!realpath(here, above) || stat(above, &status))
			return false;
		if (status.st_dev == folder->st_dev && status.st_ino == folder->st_ino)
			return true;
		snprintf(here, sizeof(here), "%.*s", (int)(strchrnul(name, '/') - whole), whole);
		size = readlink(here, target, sizeof(target) - 1);
		target[MAX(size, 0)] = '\0';
		if (size > 0 && ++*links <= MAX_SYMBOLIC_LINKS &&
		    passes_through(above, target, folder, links))
			return true;
	}
	return false;
}

/* What is not absolute is a name in an initrd. */
static bool is_out_of_reach(const void *file, const struct config *sharer, struct error *error)
{
	const char *path = file;
	struct stat folder;

	for (size_t i = 0; *path == '/' && i < sharer->links.share_count; i++) {
		const struct share_config *share = &sharer->links.shares[i];

		if (!share->read_only && path != share->path && !stat(share->path, &folder) &&
		    passes_through("", path, &folder, &(unsigned int){ 0 }))
			return fail(
				error,
				"%s is inside the writable %s of cell \"%s\", which could swap it for any file of root's; move it out",
				path, share->name, sharer->name);
	}
	return true;
}

/* A child's paths are not root's. */
static bool files_are_out_of_reach(const struct config *config, const struct config *sharer,
				   struct error *error)
{
	const char *paths[] = { config->cell_file, config->image, config->initrd, config->kernel };
	bool safe = true;

	if (!sharer->links.share_count || config->family.origin.generation)
		return true;
	for (size_t i = 0; safe && i < ARRAY_SIZE(paths); i++)
		safe = is_out_of_reach(paths[i], sharer, error);
	for (uint32_t node = 0; safe && node < CLOISTER_MAX_NODES; node++)
		safe = is_out_of_reach(node_setting(config, node, NODE_KERNEL), sharer, error) &&
		       is_out_of_reach(node_setting(config, node, NODE_IMAGE), sharer, error);
	for (size_t i = 0; safe && i < config->devices.storage_count; i++)
		safe = is_out_of_reach(config->devices.storages[i].file, sharer, error);
	for (size_t i = 0; safe && i < config->links.share_count; i++)
		safe = is_out_of_reach(config->links.shares[i].path, sharer, error);
	for (size_t at = 0; safe && at < config->files_size; at += strlen(config->files + at) + 1) {
		const struct file_entry entry = file_entry_parse(config->files + at);

		safe = is_out_of_reach(entry.source, sharer, error);
	}
	return safe;
}

bool reach_check_own(const struct config *config, struct error *error)
{
	return files_are_out_of_reach(config, config, error);
}

static bool keep_apart(const void *config, const struct config *other, struct error *error)
{
	char context[sizeof("cell \"\" is in the way") + sizeof(other->name)];

	snprintf(context, sizeof(context), "cell \"%s\" is in the way", other->name);
	return files_are_out_of_reach(config, other, error) &&
	       (files_are_out_of_reach(other, config, error) || fail_in(error, context));
}

bool reach_check_cells(struct control *control, const struct config *config, struct error *error)
{
	return control_check_configs(control,
				     config->links.share_count ? ALL_CELLS : CELLS_WITH_SHARES,
				     keep_apart, config, error);
}

bool reach_check_file(struct control *control, const char *path, struct error *error)
{
	return control_check_configs(control, CELLS_WITH_SHARES, is_out_of_reach, path, error);
}
