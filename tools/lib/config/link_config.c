// SPDX-License-Identifier: GPL-2.0-only
/* A cell file's `link` and `share` nodes. */
#include <libfdt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "units.h"

bool link_name_set(char *field, size_t size, const char *text, struct error *error)
{
	return is_name(text, size)
		       ? config_set_text(field, size, text, error)
		       : fail(error,
			      "\"%s\" is not a name of up to %zu letters, digits and \"" NAME_PUNCTUATION
			      "\" that starts with a letter or digit",
			      text, size - 1);
}

bool value_to_peer(struct value value, char peer[CLOISTER_NAME_SIZE], struct error *error)
{
	const char *text;

	return value_to_text(value, "web", &text, error) &&
	       link_name_set(peer, CLOISTER_NAME_SIZE, text, error);
}

bool value_to_served_path(struct value value, const char *example, char path[SERVED_PATH_SIZE],
			  struct error *error)
{
	const char *text;

	return value_to_text(value, example, &text, error) &&
	       (*text || fail(error, "this is empty; write it like \"%s\"", example)) &&
	       config_set_text(path, SERVED_PATH_SIZE, text, error);
}

bool link_size_parse(const char *text, uint64_t *size, struct error *error)
{
	if (!size_parse(text, size, error))
		return false;
	*size = roundup(*size, CLOISTER_FRAME_SIZE);
	return (*size >= CLOISTER_MIN_LINK_SIZE && *size <= CLOISTER_MAX_LINK_SIZE) ||
	       fail(error, "a link takes from %s to %s", size_format(CLOISTER_MIN_LINK_SIZE).text,
		    size_format(CLOISTER_MAX_LINK_SIZE).text);
}

static bool read_peer(void *node, struct value value, struct error *error)
{
	struct user_link_config *link = node;

	return value_to_peer(value, link->peer, error);
}

static bool read_group(void *node, struct value value, struct error *error)
{
	struct user_link_config *link = node;
	const char *text;

	return value_to_text(value, "workers", &text, error) &&
	       link_name_set(link->group, sizeof(link->group), text, error);
}

static bool read_size(void *node, struct value value, struct error *error)
{
	struct user_link_config *link = node;
	const char *text;

	if (value_is_numbers(value))
		return fail(error,
			    "a bare number has no unit; write the size in quotes, such as \"1M\"");
	return value_to_text(value, "1M", &text, error) &&
	       link_size_parse(text, &link->size, error);
}

bool link_read(struct link_config *links, const void *tree, int node, struct error *error)
{
	static const struct node_property properties[] = {
		{ "peer", read_peer }, { "size", read_size }, { "group", read_group }, { 0 }
	};
	static const struct node_type type = { "a link", "peer, size and group", properties };
	struct user_link_config *link = &links->links[links->link_count];

	if (links->link_count == MAX_USER_LINKS)
		return fail(error, "a cell file can have at most %d links", MAX_USER_LINKS);
	links->link_count++;
	link->size = DEFAULT_LINK_SIZE;
	return node_read(&type, tree, node, link, error) &&
	       (*link->peer || fail(error, "this needs a line such as peer = \"web\";"));
}

static bool read_path(void *node, struct value value, struct error *error)
{
	struct share_config *share = node;

	return value_to_served_path(value, "/srv/www", share->path, error);
}

static bool read_read_only(void *node, struct value value, struct error *error)
{
	struct share_config *share = node;

	return value_to_flag(value, &share->read_only, error);
}

bool share_read(struct link_config *links, const void *tree, int node, struct error *error)
{
	static const struct node_property properties[] = { { "path", read_path },
							   { "read-only", read_read_only },
							   { 0 } };
	static const struct node_type type = { "a share", "path and read-only", properties };
	struct share_config *share = &links->shares[links->share_count];

	if (links->share_count == MAX_SHARES)
		return fail(error, "a cell can have at most %d shares", MAX_SHARES);
	links->share_count++;
	return node_read(&type, tree, node, share, error) &&
	       (*share->path || fail(error, "this needs a line such as path = \"/srv/www\";"));
}

void link_config_write(const struct link_config *links, void *tree)
{
	for (size_t i = 0; i < links->share_count; i++) {
		fdt_begin_node(tree, links->shares[i].name);
		tree_put_text(tree, "path", links->shares[i].path);
		tree_put_flag(tree, "read-only", links->shares[i].read_only);
		fdt_end_node(tree);
	}
	for (size_t i = 0; i < links->link_count; i++) {
		fdt_begin_node(tree, links->links[i].name);
		tree_put_text(tree, "peer", links->links[i].peer);
		tree_put_text(tree, "size", size_format(links->links[i].size).text);
		tree_put_text(tree, "group", links->links[i].group);
		fdt_end_node(tree);
	}
}

static bool check_peer(const struct config *config, const char *node, const char *peer,
		       struct error *error)
{
	return strcmp(peer, config->name) != 0 ||
	       fail(error, "%s: peer: a cell cannot be its own peer", node);
}

bool link_config_check(const struct config *config, struct error *error)
{
	for (size_t i = 0; i < config->links.link_count; i++)
		if (!check_peer(config, config->links.links[i].name, config->links.links[i].peer,
				error))
			return false;
	for (size_t i = 0; i < config->devices.nic_count; i++)
		if (!check_peer(config, config->devices.nics[i].name, config->devices.nics[i].peer,
				error))
			return false;
	return true;
}

static bool make_absolute(char path[SERVED_PATH_SIZE], const char *folder, struct error *error)
{
	char whole[PATH_MAX + SERVED_PATH_SIZE], base[PATH_MAX];

	if (!*path || *path == '/')
		return true;
	snprintf(whole, sizeof(whole), "%s/%s", realpath(folder, base) ? base : folder, path);
	return config_set_text(path, SERVED_PATH_SIZE, whole, error);
}

bool link_config_resolve(struct config *config, const char *folder, struct error *error)
{
	for (size_t i = 0; i < config->devices.storage_count; i++)
		if (!make_absolute(config->devices.storages[i].file, folder, error))
			return fail_in(error, config->devices.storages[i].name);
	for (size_t i = 0; i < config->links.share_count; i++)
		if (!make_absolute(config->links.shares[i].path, folder, error))
			return fail_in(error, config->links.shares[i].name);
	return true;
}
