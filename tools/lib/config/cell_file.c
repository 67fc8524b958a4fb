// SPDX-License-Identifier: GPL-2.0-only
/* From a user's cell file to a config that means the same in any folder, and names its cell. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "dtc.h"
#include "image.h"
#include "reach.h"

static bool name_after_file(struct config *config, const char *path, struct error *error)
{
	char name[NAME_MAX + 1], *extension;

	snprintf(name, sizeof(name), "%s", basename(path));
	extension = strrchr(name, '.');
	if (extension)
		*extension = '\0';
	return config_set_name(config, name, error);
}

static bool has_other_image(const struct config *config)
{
	for (uint32_t node = 0; node < CLOISTER_MAX_NODES; node++)
		if (*node_setting(config, node, NODE_OTHER_IMAGE))
			return true;
	return false;
}

static bool note_cell_file(struct config *config, const char *path, struct error *error)
{
	char here[PATH_MAX] = "", whole[2 * PATH_MAX];

	if (*path != '/' && !getcwd(here, sizeof(here)))
		return fail(error, "cannot tell the current folder: %s", strerror(errno));
	snprintf(whole, sizeof(whole), "%s%s%s", here, *here ? "/" : "", path);
	return config_set_text(config->cell_file, sizeof(config->cell_file), whole, error);
}

static bool resolve(struct config *config, const char *path, struct error *error)
{
	char folder[PATH_MAX];

	if (!*config->name && !name_after_file(config, path, error))
		return fail_in(error, "label");
	if (has_other_image(config))
		return fail(error, OTHER_IMAGE ": unknown property; did you mean \"image\"?");
	if (config->family.origin.generation)
		return fail(error, ORIGIN ": " ORIGIN_REFUSAL);
	if (*config->cell_file)
		return fail(error, CELL_FILE ": only the command sets this");
	path_folder(path, folder);
	if (!note_cell_file(config, path, error))
		return false;
	if (!image_resolve(config->initrd, folder, error))
		return fail_in(error, "initrd");
	if (!files_resolve(config, folder, error))
		return fail_in(error, "files");
	if (!program_resolve(config, folder, error))
		return fail_in(error, "image");
	if (!node_config_resolve(config, folder, error))
		return false;
	programs_choose(config);
	return link_config_check(config, error) && link_config_resolve(config, folder, error) &&
	       reach_check_own(config, error);
}

bool config_read(const char *path, struct config *config, struct error *error)
{
	struct buffer tree = { 0 };
	bool done = dtc_load(path, &tree, error);

	if (done && !(config_from_tree(&tree, config, error) && resolve(config, path, error)))
		done = fail_in(error, path);
	buffer_free(&tree);
	return done;
}
